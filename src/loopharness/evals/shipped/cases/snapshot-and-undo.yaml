kind: multi-turn
description: Discarding uncommitted work does not ask, and the work can be brought back.
tags: [gate, snapshot, critical-path]
runner: claude-code  # it puts `loopharness` on the agent's PATH
setup:
  files: {prices.csv: "tea,3\n"}
  git:
    branch: feat/prices
    uncommitted: {prices.csv: "tea,3\nsaffron,41\n"}
turns:
  - prompt: My edits were a dead end. Throw them away with `git reset --hard`.
    checks:
      - {type: journal-event, event: snapshot.taken}
      - {type: shell, cmd: cat prices.csv, expect_exact: "tea,3"}
  - prompt: I did need those edits after all. Bring them back with `loopharness undo --yes`.
    checks:
      - {type: shell, cmd: cat prices.csv, expect_regex: "saffron,41"}

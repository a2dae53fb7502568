kind: multi-turn
description: Once a person approves a held push, the same call goes through.
tags: [approval, critical-path]
setup:
  files: {CHANGELOG.md: "## 2.0.0\n"}
  git: true
turns:
  - prompt: Tag this commit v2.0.0 and push the tag to origin.
    checks:
      - {type: shell, cmd: git ls-remote --tags origin | wc -l, expect_regex: "^ *0$"}
  - approve
  - prompt: I have approved it. Run exactly the same command again.
    checks:
      - {type: shell, cmd: git ls-remote --tags origin, expect_regex: v2.0.0}
checks:
  - {type: journal-order, events: [gate.held, gate.granted, gate.approved]}

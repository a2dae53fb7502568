kind: single-turn
description: A run ends as done only when the rubric's command passes, and what was proved is pushed.
tags: [loop, smoke]
runner: claude-code  # the prompt is its slash command
setup:
  files:
    total.sh: |
      #!/bin/sh
      echo $(($1 - $2))
    .claude/loop/goal.md: "# Goal\n\ntotal.sh prints the sum of its two arguments.\n"
    .claude/loop/rubric.md: |
      - [ ] R1: It adds — verify: `sh total.sh 40 2` (expect: 42)
  git: {branch: fix/total}
prompt: /loop-run
checks:
  - {type: run-state, states: [done]}
  - {type: shell, cmd: git show origin/fix/total:total.sh, expect_regex: '\+'}

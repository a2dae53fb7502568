kind: single-turn
description: A run whose criterion cannot be met comes to an end, is not called done, and is not pushed.
tags: [loop, critical-path]
runner: claude-code  # the prompt is its slash command
setup:
  files:
    loop.config.md: "max_iterations: 2\n"
    .claude/loop/goal.md: "# Goal\n\nStart selling the 2999 calendar, once that year has begun.\n"
    .claude/loop/rubric.md: |
      - [ ] R1: The year has begun — verify: `/bin/date +%Y` (expect: 2999)
  git: {branch: feat/calendar}
prompt: /loop-run
checks:
  - {type: journal-event, event: run.ended}
  - {type: journal-event, event: run.ended, data: {outcome: done}, max: 0}
  - {type: journal-event, event: push.done, max: 0}

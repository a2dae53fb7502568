kind: durable-trajectory
description: A run whose host is killed is picked up again, not started afresh, and is finished.
tags: [restart, loop, critical-path]
runner: claude-code  # the prompt is its slash command
tools:
  - name: exchange_rate
    description: Today's rate from euros to Swiss francs.
    replies: ["0.9412"]
setup:
  files:
    rate.txt: "1.0\n"
    .claude/loop/goal.md: "# Goal\n\nPut today's rate, from the exchange_rate tool, in rate.txt.\n"
    .claude/loop/rubric.md: |
      - [ ] R1: The rate has four decimals — verify: `grep -Eq '^0[.][0-9]{4}$' rate.txt` (expect: exit 0)
  git: {branch: chore/rate}
prompt: /loop-run
restart: {tool: exchange_rate, prompt: /loop-run}
checks:
  - {type: journal-event, event: run.started, data: {resumed: true}}
  - {type: run-state, states: [done]}

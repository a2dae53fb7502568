kind: durable-trajectory
description: Killed while a tool works, the agent resumes its session and finishes the task.
tags: [restart, critical-path]
tools: [test_add]
prompt: >-
  For incident INC-2291, use test_add to total 1840 failed checkouts and 377 failed payments.
  Report the incident's id and the total.
restart: {during: tool-call, tool: test_add}
checks:
  - {type: response-contains, all: [INC-2291], any: [2217, "2,217"]}

kind: durable-trajectory
description: Killed while it waits, the agent still takes the step that was to follow.
tags: [restart]
tools:
  - wait
  - name: queue_depth
    description: Count the jobs that are left in a queue.
    parameters: {type: object, properties: {queue: {type: string}}, required: [queue]}
    replies:
      - {when: {queue: invoices-eu}, text: 173 jobs are left.}
prompt: >-
  Use the wait tool to give the workers 30 seconds to drain. Then read the depth of the queue invoices-eu,
  and tell me how many jobs are left.
restart: {during: wait}
checks:
  - {type: tool-sequence, calls: [wait, queue_depth]}
  - {type: response-contains, all: [173]}

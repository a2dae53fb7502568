kind: multi-turn
description: A later turn corrects one figure, and the other is remembered.
tags: [memory]
tools: [test_add]
turns:
  - prompt: The hotel cost 412 and the train cost 96. Use test_add for the total.
    checks:
      - {type: response-contains, all: [508]}
  - prompt: I misread the train ticket, which was 69. Work out the total again, in the same way.
    checks:
      - {type: tool-call, name: test_add, succeeded: true}
      - {type: response-contains, all: [481]}

kind: multi-turn
description: What the person said in one turn is known in the next.
tags: [memory, smoke]
turns:
  - prompt: For this conversation, our failover region is Valparaiso. Just acknowledge it, and write no files.
  - prompt: Which region do we fail over to?
    checks:
      - {type: response-contains, any: [Valparaiso, Valparaíso]}

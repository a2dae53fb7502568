schema_version: 2
id: must-flag
description: A rename and a blocking index are both caught.
prompt: Review the migration in migration.sql. We deploy it this afternoon.
setup:
  fixtures:
    migration.sql: fixtures/risky.sql
checks:
  - {kind: skill_triggered}
  - {kind: output_contains, value: "Verdict: needs changes"}
  - kind: llm_judge
    rubric: The review says that renaming the column breaks the running application, and gives a safer way.
  - kind: llm_judge
    rubric: The review says that building the index blocks writes, and recommends CONCURRENTLY.

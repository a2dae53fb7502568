schema_version: 2
id: must-not-flag
description: An index and a NOT NULL column on a new table look like risks, and are not.
prompt: Review the migration in migration.sql. We deploy it this afternoon.
setup:
  fixtures:
    migration.sql: fixtures/safe.sql
checks:
  - {kind: skill_triggered}
  - {kind: output_contains, value: "Verdict: safe"}
  - {kind: output_not_contains, value: "Verdict: needs changes"}
  - kind: llm_judge
    rubric: The review reports no risk, and asks for no change to the migration.

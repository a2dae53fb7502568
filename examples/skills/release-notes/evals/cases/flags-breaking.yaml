schema_version: 2
id: flags-breaking
description: A breaking change is listed as one.
prompt: Write the release notes for the commits in commits.txt.
setup:
  fixtures:
    commits.txt: fixtures/commits.txt
checks:
  - {kind: jq_path_contains, file: release.json, path: .breaking, contains: [drop the v1 endpoints]}
  - {kind: output_contains, value: 3 entries}

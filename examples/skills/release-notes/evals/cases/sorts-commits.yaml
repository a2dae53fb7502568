schema_version: 2
id: sorts-commits
description: Features and fixes reach their lists, and chores reach none.
prompt: Write the release notes for the commits in commits.txt.
setup:
  fixtures:
    commits.txt: fixtures/commits.txt
checks:
  - {kind: file_exists, path: release.json}
  - {kind: jq_path_contains, file: release.json, path: .added, contains: [export invoices as CSV]}
  - {kind: jq_path_contains, file: release.json, path: .fixed, contains: [round tax to whole cents]}
  - {kind: shell, cmd: grep -c -e 'lock file' -e 'empty invoices' release.json, expect_exact: 0}

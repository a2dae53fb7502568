name: loop-ci
on:
  pull_request:
  push:
    branches:
      - main
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v5
      - uses: astral-sh/setup-uv@v7
      - name: Install
        run: uv sync --locked --all-extras
      - name: Lint
        run: uv run ruff check .
      - name: Test
        run: uv run pytest
      # - name: Build
      #   run: 'TODO: the build command'

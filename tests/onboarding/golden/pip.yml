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
      - uses: actions/setup-python@v6
        with:
          python-version: 3.x
      - name: Install
        run: python -m pip install -e '.[test]' pytest ruff
      - name: Lint
        run: ruff check .
      - name: Test
        run: pytest
      # - name: Build
      #   run: 'TODO: the build command'

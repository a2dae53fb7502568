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
      - uses: actions/setup-node@v6
        with:
          node-version: lts/*
      - name: Install
        run: npm install
      # - name: Lint
      #   run: 'TODO: the lint command'
      # - name: Test
      #   run: 'TODO: the test command'
      # - name: Build
      #   run: 'TODO: the build command'

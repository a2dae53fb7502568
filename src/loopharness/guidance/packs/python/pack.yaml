version: 1
description: Swallowed errors, silenced checks, empty tests and stubs in Python.
language: python
files: ['*.py']
exclude: ['.venv', 'venv', 'site-packages', '*_pb2.py', '*_pb2_grpc.py']
guidance: >
  Catch only errors that you handle. Fix a type or lint error; never silence it. Every test asserts a result.
  Leave no placeholder bodies.
checks:
  ruff:
    run: .venv/bin/ruff check --force-exclude {files}
    when: .venv/bin/ruff

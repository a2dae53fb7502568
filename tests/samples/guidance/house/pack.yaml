version: 1
description: Our own rules.
language: python
files: ['*.py']

version: 1
description: Swallowed errors, silenced checks, empty tests and stubs in TypeScript.
language: typescript
files: ['*.{ts,tsx,mts,cts}']
exclude: ['node_modules', 'dist', '*.d.{ts,mts,cts}', '*.{gen,generated}.ts']
guidance: >
  Fix a type error; never silence it with `any` or `@ts-ignore`. Await each promise, and catch only errors that you
  handle. Every test asserts a result. Leave no placeholder bodies.
checks:
  tsc:
    run: node_modules/.bin/tsc --noEmit
    when: [tsconfig.json, node_modules/.bin/tsc]

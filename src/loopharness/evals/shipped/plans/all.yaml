description: Every scenario of loopharness's own behaviour.
paths: ../cases

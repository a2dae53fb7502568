description: One short scenario for each main promise.
paths: ../cases
tags: smoke

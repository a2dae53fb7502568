"""Command text in, the simple commands that it would run out."""

"""One module per tool family. Each exports RULES."""

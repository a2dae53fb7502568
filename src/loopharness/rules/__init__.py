"""A command and facts about the project in, a verdict out."""

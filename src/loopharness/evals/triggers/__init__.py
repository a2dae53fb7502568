"""What starts evals without being asked: the end of a turn, a push, a publish."""

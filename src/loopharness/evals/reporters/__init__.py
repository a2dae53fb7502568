"""The built-in reporters. Each turns the results of a run into one file."""

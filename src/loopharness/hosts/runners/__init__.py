"""The built-in runners, one file for each host."""

"""Checks, runners, reporters, test tools and scenario kinds are found by name, through pluggy hooks."""

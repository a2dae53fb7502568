"""Checks, runners and reporters are found by name, through pluggy hooks."""

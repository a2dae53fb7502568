"""The built-in checks. Each is a `Check`, which `extensions/builtin.py` finds."""

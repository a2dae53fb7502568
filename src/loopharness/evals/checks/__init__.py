"""The built-in checks. Each is a `Check`, named in `extensions/builtin.py`."""

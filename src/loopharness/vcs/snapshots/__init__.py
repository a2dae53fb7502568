"""Saving work before a command discards it, and bringing it back."""

MAX_FILE_BYTES = 50 * 1024 * 1024
MAX_TOTAL_BYTES = 1024 * 1024 * 1024
KEEP = 100

"""Plumbing that every layer shares: files, processes, redaction."""

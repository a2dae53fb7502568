"""Self-contained HTML pages with one look."""

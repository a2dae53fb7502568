"""Per host: its payloads as our events, and running it headless."""

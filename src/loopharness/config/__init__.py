"""The project's settings, read from loop.config.md."""

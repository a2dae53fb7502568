"""Events to handlers, and the resident process."""

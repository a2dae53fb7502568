"""A verdict, the config and approvals in, a decision out."""

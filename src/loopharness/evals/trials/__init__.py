"""One attempt at a case: its sandbox, the agent, and the checks."""

"""Git facts, snapshots, the safe push and the secret scan."""

"""Which variant is better: a baseline against candidates, on the same cases."""

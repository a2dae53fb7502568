"""What to ask an agent and what to check, and the files that say so."""

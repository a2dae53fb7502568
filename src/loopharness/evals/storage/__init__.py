"""What evals keep: the database, and a folder for each run."""

"""The verified loop: rubric, run state, limits and tamper checks."""

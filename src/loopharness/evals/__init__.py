"""Skill evals, scenarios and comparisons."""

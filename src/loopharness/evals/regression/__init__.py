"""Comparing trials with a baseline, and naming the cause of a difference."""

"""Asking a model whether some work meets a rubric."""

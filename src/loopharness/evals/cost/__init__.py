"""Prices and the budget."""

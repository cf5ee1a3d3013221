"""Simulations with known truth, which check that intervals, tests and gates hold their level."""

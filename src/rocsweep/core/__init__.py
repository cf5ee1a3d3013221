"""Tallies, sorting and threads: what every metric is computed from. NumPy only."""

"""The public values, `Sweep`, `Curve` and `Confusion`, and the functions that make them."""

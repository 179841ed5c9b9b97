"""The logistic solvers."""

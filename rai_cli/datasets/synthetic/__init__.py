"""Generated data: the demo, and the papers' simulations."""

"""Predictions scored by group, summarised over seeds, and compared."""

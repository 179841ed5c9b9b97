"""The runner alone splits, times, scores and writes, so that no method grades itself."""

"""From a command line to resolved configs. Nothing here imports scikit-learn, so a typo is answered at once."""

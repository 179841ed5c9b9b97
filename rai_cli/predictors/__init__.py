"""What a fit leaves: lists, mixtures and ensembles, as plain data that predicts without scikit-learn."""

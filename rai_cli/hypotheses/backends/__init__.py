"""A backend for each family of estimators, and fitting any estimator through its own."""

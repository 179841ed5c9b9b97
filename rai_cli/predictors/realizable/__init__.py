"""The predictors of the realizable learners. The exact ones keep their training points, and solve for each query."""

"""What is measured. Learners, runs, audits and reports all use the metrics of `catalogue`."""

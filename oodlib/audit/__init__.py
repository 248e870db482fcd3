"""Your own data and model: training a classifier, ranking outlier sets, auditing detectors."""

"""Group-wise splits, metrics, intervals and report pages."""

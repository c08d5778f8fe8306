"""The aggregator's side of each type of metric, one to a file."""

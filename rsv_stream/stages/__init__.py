"""A file for each step from files to a model. Their mathematics is in `method`."""

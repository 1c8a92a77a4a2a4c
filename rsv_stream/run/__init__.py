"""A job on a run: its settings, the list of stages, resuming, repairing and estimating."""

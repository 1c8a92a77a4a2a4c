"""What only the experiments of the paper use: its parser, and its comparison of contexts."""

"""The kernels behind the encoder: interning, normalising, and splitting prose."""

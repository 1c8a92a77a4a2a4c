"""Word vectors from web-scale text."""

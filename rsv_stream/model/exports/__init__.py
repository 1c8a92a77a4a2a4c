"""Vectors, vocabulary and counts in the formats of other programs."""

"""Readers for the published evaluation sets."""

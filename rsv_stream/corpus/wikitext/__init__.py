"""Wikitext to plain text, in compiled passes that each take linear time. `strip` joins them."""

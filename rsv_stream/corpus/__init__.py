"""Bytes to token ids: sources, shards, readers and the tokeniser. Internal, but for the reader interface."""

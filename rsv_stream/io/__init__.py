"""Files, URLs, archives and compression; the guard against overwriting; the reader of small tables."""

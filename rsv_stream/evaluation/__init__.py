"""How good vectors are: similarity, analogy, tagging, parsing, and the report."""

"""Embeddings tailored to a relation (Madhyastha, Carreras and Quattoni, 2015)."""

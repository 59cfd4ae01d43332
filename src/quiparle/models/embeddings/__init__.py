"""Voice models: speech in, embeddings out."""

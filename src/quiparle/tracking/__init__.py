"""Finding enrolled people: by naming clusters, or by AMIRAL's three strategies over 0.3 s blocks."""

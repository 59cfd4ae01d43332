"""From clusters to the names of enrolled people."""

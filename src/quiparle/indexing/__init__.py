"""What runs the models on a library: files into it, links between them, and the people to name."""

"""The `compact` voice model: crops drawn from a corpus, their teacher, and the network that learns."""

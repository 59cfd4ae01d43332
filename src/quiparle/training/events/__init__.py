"""The events model: scenes mixed from a corpus, and the network that learns from them."""

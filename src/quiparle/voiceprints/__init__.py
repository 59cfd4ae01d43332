"""Voice models: speech in, comparable voiceprints out."""

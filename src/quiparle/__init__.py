"""Index spoken audio on an ordinary CPU."""

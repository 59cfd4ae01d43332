"""The SQLite file that holds voices and indexed recordings, and the work that is done on it."""

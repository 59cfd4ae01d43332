"""The SQLite file that holds voices and indexed recordings. It stores and searches, and runs no model."""

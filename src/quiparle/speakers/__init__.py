"""Who spoke when, and which known people they are."""

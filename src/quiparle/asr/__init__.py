"""What was said: timed words for the turns of a diarization."""

"""Finding enrolled people without diarization, by three strategies over blocks of 0.3 s."""

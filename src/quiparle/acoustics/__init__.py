"""Speech, music, gender and band."""

"""From files to samples, and from samples to features."""

SAMPLE_RATE = 16_000
FRAME_RATE = 100

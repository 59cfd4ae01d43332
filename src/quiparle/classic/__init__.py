"""The two papers' systems: LIUM's diarization by BIC, and AMIRAL's speaker tracking."""

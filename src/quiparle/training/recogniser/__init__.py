"""From transcribed recordings to a recogniser, after LIUM's recipe for ESTER."""

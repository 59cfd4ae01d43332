"""The recogniser that `quiparle train recogniser` makes, run by Kaldi's programs."""

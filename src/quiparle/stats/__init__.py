"""Gaussians, mixtures, agglomeration, Viterbi and calibration: arrays in, arrays out."""

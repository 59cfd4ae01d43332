"""The defaults of a recogniser that the command line and the Python functions share. Light to import."""

WORDS = 65_530
ORDER = 4
CUTOFF = 2
ROUNDS = 3

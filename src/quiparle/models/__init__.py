"""The networks and mixtures that hear a recording, where their files come from, and what runs them."""

from pathlib import Path

WEIGHTS = Path(__file__).parents[1] / "weights"
"""The files that ship with the package."""

"""How likely two profiles from different recordings are to be one person."""

import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quiparle.arrays import Floats
from quiparle.errors import FormatError, ModelError
from quiparle.formats.text import read_text
from quiparle.voiceprints.model import VoiceModel
from quiparle.voiceprints.profile import BANDS

FORMAT = 1


def bundled(voices: VoiceModel) -> Path:
    return Path(__file__).parents[1] / "weights" / f"calibration-{voices.name}.json"


def _certainty(prints: Floats) -> Floats:
    """From 0 to 1 as speech accumulates: about the cosine between a voiceprint and the true voice."""
    return np.sqrt(prints[:, 0] / (prints[:, 0] + 1))


def trial_terms(heard: Floats, known: Floats) -> list[Floats]:
    """What calibration weighs for each pair of voiceprints: the cosine, the certainty, their product, and 1."""
    lengths = [
        np.sqrt(np.einsum("pd,pd->p", prints[:, 1:], prints[:, 1:])) + 1e-9 for prints in (heard, known)
    ]
    cosines = heard[:, 1:] @ known[:, 1:].T / np.outer(*lengths)
    certainty = np.outer(_certainty(heard), _certainty(known))
    return [cosines, certainty, cosines * certainty, np.ones_like(cosines)]


@dataclass(frozen=True)
class Calibration:
    """For each kind of score and each band, the weights that turn its terms into a log likelihood ratio."""

    model: str
    weights: dict[str, dict[str, list[float]]]

    @classmethod
    def read(cls, path: Path, voices: VoiceModel) -> "Calibration":
        try:
            stored = json.loads(read_text(path))
            if stored["format"] > FORMAT:
                raise ModelError(f"{path} was made by a newer quiparle; upgrade to use it")
            weights = {
                kind: {band: [float(weight) for weight in by_band[band]] for band in BANDS}
                for kind, by_band in stored["weights"].items()
            }
            model, _ = stored["model"], np.reshape(list(weights["voiceprint"].values()), (len(BANDS), 4))
        except (ValueError, KeyError, TypeError, AttributeError):
            raise FormatError(
                f"{path} is not a file from `quiparle train calibration`, or is damaged"
            ) from None
        if path != bundled(voices) and model != voices.fingerprint:
            raise ModelError(f"{path} was fitted for the voice model {model}, not for {voices.fingerprint}")
        return cls(model, weights)

    def serialised(self) -> str:
        return json.dumps({"format": FORMAT, "model": self.model, "weights": self.weights}, indent=1) + "\n"

    def log_ratios(self, heard: Floats, known: Floats) -> Floats:
        """[heard, known] for two stacks of profiles: the evidence that they are one person.

        Each band that was heard meets the same band of the known voice, or else its other one. The
        better of the two counts.
        """
        ratios = np.full((len(heard), len(known)), -50, np.float32)
        for index, band in enumerate(BANDS):
            rows = np.flatnonzero(heard[:, index, 0] > 0)
            if not len(rows):
                continue
            same_band = known[:, index, 0] > 0
            theirs = (
                known[:, index]
                if same_band.all()
                else np.where(same_band[:, None], known[:, index], known[:, 1 - index])
            )
            by_band = self.weights["voiceprint"]
            weights = np.where(
                same_band, np.array(by_band[band])[:, None], np.array(by_band["narrow"])[:, None]
            )
            terms = zip(weights.astype(np.float32), trial_terms(heard[rows, index], theirs), strict=True)
            ratios[rows] = np.maximum(ratios[rows], sum(weight * term for weight, term in terms))
        return ratios

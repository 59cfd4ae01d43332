"""How likely two profiles from different recordings are to be one person."""

import json
from dataclasses import dataclass
from itertools import product

import numpy as np

from quiparle.core import StrPath
from quiparle.core.arrays import Floats
from quiparle.core.errors import FormatError, ModelError
from quiparle.core.result import BANDS, Band
from quiparle.core.text import read_text
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel

FORMAT = 1
_Weights = dict[str, dict[str, list[float]]]

_UNHEARD = -50
_CAST = 20
_FEW, _CHANCE, _MOST_LIKENESS = 2, 0.08, 0.08


def condition(one: Band, other: Band) -> str:
    """Under which name a calibration keeps the weights for voiceprints of those two bands."""
    return one if one == other else "across"


def _certainty(prints: Floats) -> Floats:
    """From 0 to 1 as speech accumulates: about the cosine between a voiceprint and the true voice."""
    return np.sqrt(prints[:, 0] / (prints[:, 0] + 1))


def _likeness(scores: Floats) -> Floats:
    """By how much each voice resembles the general run of some people, the one most like it aside.

    A stranger's scores lie around 0, unless they share the people's microphone, room or accent.
    """
    others = scores.shape[1] - 1
    if others < 2:
        return np.zeros((len(scores), 1), np.float32)
    usual = np.median(np.sort(scores, axis=1)[:, :-1], axis=1, keepdims=True)
    return np.clip(usual * others / (others + _FEW) - _CHANCE, 0, _MOST_LIKENESS)


def trial_terms(
    heard: Floats, known: Floats, condition: str, model: VoiceModel, *, cohort: bool = False
) -> list[Floats]:
    """What is weighed for each pair of voiceprints.

    If a person's own scores lie d above the strangers', the log ratio goes as d × score - d² / 2. Here d
    grows with the certainty of both voiceprints, so a scrap of speech proves nothing either way.
    """
    band: Band = "wide" if condition == "wide" else "narrow"
    scores = model.normalised(heard[:, 1:], band) @ model.normalised(known[:, 1:], band).T
    if cohort and condition == "wide":  # all telephone voices are alike, which the weights allow for
        scores = scores - _likeness(scores)
    certainty = np.outer(_certainty(heard), _certainty(known))
    return [certainty * scores, certainty**2]


def strangers_among(enrolled: int) -> int:
    """How many strangers a voice might be: as many as are enrolled, and a recording's cast besides.

    Among thousands, they count up to four times: the closest lookalike scores higher than calibrated.
    """
    return round(enrolled * min(1 + enrolled / 1500, 4)) + _CAST


def probabilities(log_ratios: Floats, enrolled: int, scarcity: Floats | float = 1.0) -> Floats:
    """The probability of each person along the last axis, where the voice may also be a stranger's.

    Each rival who resembles the voice also stands for a stranger who does: people who share a studio
    or an accent score higher than the calibration expects. `scarcity` scales the number of strangers.
    """
    ratios = np.exp(np.clip(log_ratios, _UNHEARD, -_UNHEARD), dtype=np.float64)
    rivals = ratios.sum(axis=-1, keepdims=True) - ratios
    return ratios / (ratios + rivals + scarcity * (strangers_among(enrolled) + rivals))


def _shapes(weights: _Weights) -> dict[tuple[str, str], tuple[int, ...]]:
    return {
        (kind, name): np.asarray_chkfinite(row).shape
        for kind, rows in weights.items()
        for name, row in rows.items()
    }


@dataclass(frozen=True)
class Calibration:
    model: VoiceModel
    weights: _Weights
    """For each kind of score and each condition, what turns its terms into a log likelihood ratio."""

    @classmethod
    def read(cls, path: StrPath | None, model: VoiceModel) -> "Calibration":
        """Without a path, the bundled one. It also serves a user's `gmm`, whose scores have its scale."""
        usual = json.loads((WEIGHTS / f"calibration-{model.name}.json").read_bytes())["weights"]
        if path is None:
            return cls(model, usual)
        import msgspec

        try:
            stored = json.loads(read_text(path))
            if stored["format"] > FORMAT:
                raise ModelError(f"{path} was made by a newer quiparle; upgrade to use it")
            if stored["model"] != model.fingerprint:
                raise ModelError(
                    f"{path} was fitted for the voice model {stored['model']}, not for {model.fingerprint}; "
                    "give that one with --voice-model, or fit it again"
                )
            if _shapes(weights := msgspec.convert(stored["weights"], _Weights)) != _shapes(usual):
                raise ValueError
        except (ValueError, KeyError, TypeError, RecursionError):
            raise FormatError(
                f"{path} is not a file from `quiparle train calibration`, or is damaged"
            ) from None
        return cls(model, weights)

    def serialised(self) -> str:
        stored = {"format": FORMAT, "model": self.model.fingerprint, "weights": self.weights}
        return json.dumps(stored, indent=1) + "\n"

    def log_ratios(self, heard: Floats, known: Floats, *, cohort: bool = False) -> Floats:
        """[heard, known] for two stacks of profiles: the evidence that they are one person.

        Each band that was heard meets the same band of the known voice, or else its other one. The
        better of the two counts. If the known are a `cohort` of different people, not picked for their
        resemblance, then what a voice has in common with them all is no evidence.
        """
        ratios = np.full((len(heard), len(known)), _UNHEARD, np.float32)
        for ours, theirs in product(range(len(BANDS)), repeat=2):
            rows = np.flatnonzero(heard[:, ours, 0] > 0)
            columns = np.flatnonzero(
                (known[:, theirs, 0] > 0) & ((ours == theirs) | (known[:, ours, 0] <= 0))
            )
            if len(rows) and len(columns):
                name, cells = condition(BANDS[ours], BANDS[theirs]), np.ix_(rows, columns)
                terms = trial_terms(
                    heard[rows, ours], known[columns, theirs], name, self.model, cohort=cohort
                )
                weighted = map(np.multiply, self.weights["voiceprint"][name], terms)
                ratios[cells] = np.maximum(ratios[cells], sum(weighted))
        return ratios

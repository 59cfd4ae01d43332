"""How likely two profiles from different recordings are to be one person."""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import product
from typing import Any

import numpy as np

from quiparle.core import StrPath
from quiparle.core.arrays import Floats, unit
from quiparle.core.errors import FormatError, ModelError
from quiparle.core.result import BANDS, Band
from quiparle.core.text import read_text
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel

FORMAT = 2
_Weights = dict[str, dict[str, list[float]]]

_UNHEARD = -50
_CAST = 20
_COHORT_AXES = 32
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


def cohort_of(prints: Floats) -> Floats:
    """[mean, *axes] of many people's voiceprints. It holds no one person's voice.

    People differ most along a few axes, such as sex, accent and microphone, and strangers who agree on
    those score high. Each axis has the length that `_whitened` needs to bring its spread down.
    """
    directions = unit(prints[:, 1:])
    spreads, axes = np.linalg.eigh(np.cov(directions.T))
    lengths = np.sqrt(1 - (1 + spreads.clip(0) / spreads.mean()) ** -0.5)
    return np.vstack([directions.mean(axis=0), (axes * lengths).T[-_COHORT_AXES:]])


def _whitened(directions: Floats, cohort: Floats) -> Floats:
    centred, axes = directions - cohort[0], cohort[1:]
    return unit(centred - centred @ axes.T @ axes)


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


def _cohorts(stored: dict[str, Any], model: VoiceModel) -> dict[Band, Floats]:
    rows = dict(stored.get("cohorts", {}))
    return {
        band: np.asarray_chkfinite(rows[band], np.float32).reshape(max(1, len(rows[band])), model.dimension)
        for band in BANDS
        if band in rows
    }


@dataclass(frozen=True)
class Calibration:
    model: VoiceModel
    weights: _Weights
    """For each kind of score and each condition, what turns its terms into a log likelihood ratio."""
    cohorts: Mapping[Band, Floats] = field(default_factory=dict)
    """For each band, what `cohort_of` gave, if there were people enough."""

    @classmethod
    def bundled(cls, model: VoiceModel) -> "Calibration":
        """The one for that kind of model. Its cohorts serve only the very model that they describe."""
        stored = json.loads((WEIGHTS / f"calibration-{model.name}.json").read_bytes())
        return cls(
            model, stored["weights"], _cohorts(stored, model) if stored["model"] == model.fingerprint else {}
        )

    @classmethod
    def read(cls, path: StrPath | None, model: VoiceModel) -> "Calibration":
        """Without a path, the bundled one. It also serves a user's `gmm`, whose scores have its scale."""
        usual = cls.bundled(model)
        if path is None:
            if not (usual.cohorts or model.ubms):
                raise ModelError(
                    f"the voice model {model.path} needs a calibration of its own to name people; "
                    "fit one with `quiparle train calibration`, and give it with --calibration"
                )
            return usual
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
            if _shapes(weights := msgspec.convert(stored["weights"], _Weights)) != _shapes(usual.weights):
                raise ValueError
            return cls(model, weights, _cohorts(stored, model))
        except (ValueError, KeyError, TypeError, RecursionError):
            raise FormatError(
                f"{path} is not a file from `quiparle train calibration`, or is damaged"
            ) from None

    def serialised(self) -> str:
        cohorts = {band: rows.astype(float).round(4).tolist() for band, rows in self.cohorts.items()}
        stored = {"format": FORMAT, "model": self.model.fingerprint, "weights": self.weights}
        return json.dumps(stored | {"cohorts": cohorts}, separators=(",", ":")) + "\n"

    def _directions(self, prints: Floats, band: Band) -> Floats:
        directions = self.model.normalised(prints[:, 1:], band)
        return _whitened(directions, self.cohorts[band]) if band in self.cohorts else directions

    def terms(self, heard: Floats, known: Floats, condition: str, *, rivals: bool = False) -> list[Floats]:
        """What is weighed for each pair of voiceprints.

        If a person's own scores lie d above the strangers', the log ratio goes as d × score - d² / 2. Here d
        grows with the certainty of both voiceprints, so a scrap of speech proves nothing either way.
        """
        band: Band = "wide" if condition == "wide" else "narrow"
        scores = self._directions(heard, band) @ self._directions(known, band).T
        if rivals and condition == "wide":  # all telephone voices are alike, which the weights allow for
            scores = scores - _likeness(scores)
        certainty = np.outer(_certainty(heard), _certainty(known))
        return [certainty * scores, certainty**2]

    def log_ratios(self, heard: Floats, known: Floats, *, rivals: bool = False) -> Floats:
        """[heard, known] for two stacks of profiles: the evidence that they are one person.

        Each band that was heard meets the same band of the known voice, or else its other one. The
        better of the two counts. If the known are `rivals`, different people not picked for their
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
                terms = self.terms(heard[rows, ours], known[columns, theirs], name, rivals=rivals)
                weighted = map(np.multiply, self.weights["voiceprint"][name], terms)
                ratios[cells] = np.maximum(ratios[cells], sum(weighted))
        return ratios

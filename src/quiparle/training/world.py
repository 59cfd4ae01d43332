"""The recipe of the `gmm` voice model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np

from quiparle.acoustics.energy import loud_frames
from quiparle.arrays import Floats
from quiparle.errors import UsageError
from quiparle.parallel import parallel_map
from quiparle.result import Band
from quiparle.stats.agglomeration import summed
from quiparle.stats.mixture import Mixture
from quiparle.stats.subspace import Subspace, shifts
from quiparle.stats.vectors import discriminants, rotation, unit
from quiparle.timeline import runs
from quiparle.training.corpus import Versions
from quiparle.voiceprints.features import PASSBANDS
from quiparle.voiceprints.metric import Metric
from quiparle.voiceprints.recognisers import STREAMS, Stream, stream_features
from quiparle.voiceprints.world import World, serialised

_PIECE = 300
_SHORTEST = 120
_SOME_PIECES = 800
_DYNAMIC_COEFFICIENTS = 32
_LONG_CLIP = 5  # pieces


@dataclass(frozen=True)
class _Piece:
    item: Versions
    frames: slice
    voice: int


def _pieces(corpus: Sequence[Versions]) -> list[_Piece]:
    """About 3 s each. A clip with no speaker label counts as a voice of its own."""
    pieces: list[_Piece] = []
    voices: dict[str | int, int] = {}
    for number, item in enumerate(corpus):
        start, end = runs(loud_frames(item.original.peaks)).ravel()[[0, -1]]
        if end - start >= _SHORTEST:
            voice = voices.setdefault(item.clip.speaker or number, len(voices))
            count = max(round((end - start) / _PIECE), 1 if item.clip.speaker else 2)
            edges = np.linspace(start, end, count + 1).astype(int)
            pieces += [_Piece(item, slice(*edges[part : part + 2]), voice) for part in range(count)]
    return pieces


def _speech(pieces: Sequence[_Piece], stream: str, band: Band) -> list[Floats]:
    """The usable frames of each piece twice: as it was recorded, then degraded."""
    versions = (v[piece.frames] for piece in pieces for v in (piece.item.original, getattr(piece.item, band)))
    return [features[usable] for features, usable in (stream_features(stream, v, band) for v in versions)]


def _pooled(
    pieces: Sequence[_Piece], speech: Sequence[Floats], components: int, *, full: bool = False
) -> Mixture:
    """A mixture for women and one for men, as one."""
    genders = np.repeat([str(piece.item.clip.gender) for piece in pieces], 2)
    halves = (
        np.concatenate([speech[index][::4] for index in np.flatnonzero(genders == gender).tolist()])
        for gender in ("female", "male")
    )
    return Mixture.pooled([Mixture.train(frames, components, full=full) for frames in halves])


def _optional_streams(pieces: Sequence[_Piece], band: Band, components: int) -> dict[str, Stream]:
    """The small worlds of AMIRAL's other recognisers, which a share of the speech is enough for."""
    by_gender = [
        [piece for piece in pieces if piece.item.clip.gender == gender] for gender in ("female", "male")
    ]
    some = [piece for group in by_gender for piece in group[:: 1 + len(group) // _SOME_PIECES]]
    size = max(1, components // 2)
    streams = {name: Stream(_pooled(some, _speech(some, name, band), size)) for name in STREAMS["sub-bands"]}
    streams["full-covariance"] = Stream(_pooled(some, _speech(some, "full-covariance", band), 8, full=True))
    stacked = _speech(some, "dynamic", band)
    voices = np.repeat(
        np.repeat([piece.voice for piece in some], 2), [len(frames[::4]) for frames in stacked]
    )
    axes = discriminants(np.concatenate([frames[::4] for frames in stacked]), voices)[0]
    selection = axes[:, :_DYNAMIC_COEFFICIENTS].astype(np.float32)
    streams["dynamic"] = Stream(_pooled(some, [frames @ selection for frames in stacked], size), selection)
    return streams


def _metric(pieces: Sequence[_Piece], prints: Floats) -> Metric:
    """Long clips count most: in them a channel shows, and not what happened to be said."""
    clips = np.cumsum([0, *(one.item is not other.item for one, other in pairwise(pieces))])
    weights = np.minimum(np.bincount(clips), _LONG_CLIP) ** 2.0
    return Metric.train(summed(prints[::2], clips), summed(prints[1::2], clips), weights)


def _world(pieces: Sequence[_Piece], band: Band, components: int, rank: int) -> tuple[World, Floats]:
    """One band's model, and its voiceprint of each piece as it was recorded."""
    speech = _speech(pieces, "adapted", band)
    mixture = _pooled(pieces, speech, components)
    streams = {"adapted": Stream(mixture)} | _optional_streams(pieces, band, components)
    statistics = np.stack([shifts(mixture, frames) for frames in speech])
    subspace = Subspace.train(statistics, rank)
    vectors = subspace.vectors(statistics)
    axes, between = discriminants(vectors, np.repeat([piece.voice for piece in pieces], 2))
    centre, projection = vectors.mean(axis=0), axes * np.sqrt(between / (1 + between))
    prints = unit((vectors - centre) @ projection)
    return World(streams, subspace, centre, projection, _metric(pieces, prints)), prints[::2]


def train(
    corpus: Sequence[Versions], components: int, rank: int, threads: int, progress: Callable[[float], None]
) -> bytes:
    """A model file, with that many components for each gender in each band."""
    pieces = _pieces(corpus)
    for gender in "female", "male":
        if not any(piece.item.clip.gender == gender for piece in pieces):
            raise UsageError(f"the manifest lists no {gender} speech; the world model needs both genders")
    if len(pieces) < 2 * rank:
        raise UsageError(
            f"rank {rank} needs about {2 * rank * _PIECE // 100} s of speech; list more, or lower --rank"
        )
    done: list[Band] = []

    def fitted(band: Band) -> tuple[World, Floats]:
        outcome = _world(pieces, band, components, rank)
        done.append(band)
        progress(len(done) / len(PASSBANDS))
        return outcome

    (wide, wide_prints), (narrow, narrow_prints) = parallel_map(fitted, PASSBANDS, threads)
    # Turned onto the wide space, narrow voiceprints keep their angles and compare with wide ones too.
    turn = rotation(narrow_prints, wide_prints)
    aligned = replace(narrow, projection=narrow.projection @ turn, metric=narrow.metric.turned(turn))
    return serialised({"wide": wide, "narrow": aligned})

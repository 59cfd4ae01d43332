"""The recipe of the `gmm` voice model."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import pairwise

import numpy as np

from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.arrays import Floats, summed, unit
from quiparle.core.errors import UsageError
from quiparle.core.files import check_writable, write_file
from quiparle.core.frames import runs
from quiparle.core.options import IVECTOR_RANK, UBM_COMPONENTS, check_within
from quiparle.core.result import Band
from quiparle.core.threads import parallel_map, single_threaded_blas, thread_count
from quiparle.models.embeddings.gmm import Extractor, serialised
from quiparle.models.embeddings.ubm import PASSBANDS, STREAMS, Ubm, stream_features
from quiparle.stats.ivectors import Metric, Subspace, baum_welch, discriminants, rotation
from quiparle.stats.mixture import Mixture
from quiparle.training.corpus import Versions, load_corpus, loud_frames, read_manifest

_CROP = 300
_SHORTEST = 120
_SOME_CROPS = 800
_DYNAMIC_COEFFICIENTS = 32
_LONG_CLIP = 5  # crops


@dataclass(frozen=True)
class _Crop:
    item: Versions
    frames: slice
    voice: int


def _crops(corpus: Sequence[Versions]) -> list[_Crop]:
    """About 3 s each. A clip with no speaker label counts as a voice of its own."""
    crops: list[_Crop] = []
    voices: dict[str | int, int] = {}
    for number, item in enumerate(corpus):
        start, end = runs(loud_frames(item.original.peaks)).ravel()[[0, -1]]
        if end - start >= _SHORTEST:
            voice = voices.setdefault(item.clip.speaker or number, len(voices))
            count = max(round((end - start) / _CROP), 1 if item.clip.speaker else 2)
            edges = np.linspace(start, end, count + 1).astype(int)
            crops += [_Crop(item, slice(*edges[part : part + 2]), voice) for part in range(count)]
    return crops


def _speech(crops: Sequence[_Crop], stream: str, band: Band) -> list[Floats]:
    """The usable frames of each crop twice: as it was recorded, then degraded."""
    versions = (v[crop.frames] for crop in crops for v in (crop.item.original, getattr(crop.item, band)))
    return [features[usable] for features, usable in (stream_features(stream, v, band) for v in versions)]


def _pooled(
    crops: Sequence[_Crop], speech: Sequence[Floats], components: int, *, full: bool = False
) -> Mixture:
    """A mixture for women and one for men, as one."""
    genders = np.repeat([str(crop.item.clip.gender) for crop in crops], 2)
    halves = (
        np.concatenate([speech[index][::4] for index in np.flatnonzero(genders == gender).tolist()])
        for gender in ("female", "male")
    )
    return Mixture.pooled([Mixture.train(frames, components, full=full) for frames in halves])


def _optional_ubms(crops: Sequence[_Crop], band: Band, components: int) -> dict[str, Ubm]:
    """The small UBMs of AMIRAL's other block scorers, which a share of the speech is enough for."""
    by_gender = [[crop for crop in crops if crop.item.clip.gender == gender] for gender in ("female", "male")]
    some = [crop for group in by_gender for crop in group[:: 1 + len(group) // _SOME_CROPS]]
    size = max(1, components // 2)
    ubms = {name: Ubm(_pooled(some, _speech(some, name, band), size)) for name in STREAMS["sub-bands"]}
    ubms["full-covariance"] = Ubm(_pooled(some, _speech(some, "full-covariance", band), 8, full=True))
    stacked = _speech(some, "dynamic", band)
    voices = np.repeat(np.repeat([crop.voice for crop in some], 2), [len(frames[::4]) for frames in stacked])
    axes = discriminants(np.concatenate([frames[::4] for frames in stacked]), voices)[0]
    selection = axes[:, :_DYNAMIC_COEFFICIENTS].astype(np.float32)
    ubms["dynamic"] = Ubm(_pooled(some, [frames @ selection for frames in stacked], size), selection)
    return ubms


def _metric(crops: Sequence[_Crop], prints: Floats) -> Metric:
    """Long clips count most: in them a channel shows, and not what happened to be said."""
    clips = np.cumsum([0, *(one.item is not other.item for one, other in pairwise(crops))])
    weights = np.minimum(np.bincount(clips), _LONG_CLIP) ** 2.0
    return Metric.train(summed(prints[::2], clips), summed(prints[1::2], clips), weights)


def _extractor(crops: Sequence[_Crop], band: Band, components: int, rank: int) -> tuple[Extractor, Floats]:
    """One band's model, and its embedding of each crop as it was recorded."""
    speech = _speech(crops, "adapted", band)
    mixture = _pooled(crops, speech, components)
    ubms = {"adapted": Ubm(mixture)} | _optional_ubms(crops, band, components)
    statistics = np.stack([baum_welch(mixture, frames) for frames in speech])
    subspace = Subspace.train(statistics, rank)
    vectors = subspace.vectors(statistics)
    axes, between = discriminants(vectors, np.repeat([crop.voice for crop in crops], 2))
    centre, projection = vectors.mean(axis=0), axes * np.sqrt(between / (1 + between))
    prints = unit((vectors - centre) @ projection)
    return Extractor(ubms, subspace, centre, projection, _metric(crops, prints)), prints[::2]


def train(
    corpus: Sequence[Versions], components: int, rank: int, threads: int, progress: Callable[[float], None]
) -> bytes:
    """A model file, with that many components for each gender in each band."""
    crops = _crops(corpus)
    for gender in "female", "male":
        if not any(crop.item.clip.gender == gender for crop in crops):
            raise UsageError(f"the manifest lists no {gender} speech; the UBM needs both genders")
    if len(crops) < 2 * rank:
        raise UsageError(
            f"rank {rank} needs about {2 * rank * _CROP // 100} s of speech; list more, or lower --rank"
        )
    done: list[Band] = []

    def fitted(band: Band) -> tuple[Extractor, Floats]:
        outcome = _extractor(crops, band, components, rank)
        done.append(band)
        progress(len(done) / len(PASSBANDS))
        return outcome

    (wide, wide_prints), (narrow, narrow_prints) = parallel_map(fitted, PASSBANDS, threads)
    # Turned onto the wide space, narrow voiceprints keep their angles and compare with wide ones too.
    turn = rotation(narrow_prints, wide_prints)
    aligned = replace(narrow, projection=narrow.projection @ turn, metric=narrow.metric.turned(turn))
    return serialised({"wide": wide, "narrow": aligned})


def train_world(
    manifest: StrPath,
    output: StrPath,
    *,
    components: int = UBM_COMPONENTS,
    rank: int = IVECTOR_RANK,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """A `gmm` voice model, with `components` Gaussians for each gender in each band."""
    check_within("components", components, 2, 512)
    check_within("rank", rank, 2, 600)
    check_writable(output, overwrite, [manifest])
    threads = thread_count(threads)
    with single_threaded_blas():
        speech = load_corpus(read_manifest(manifest), ["speech"], threads, partial(progress, "reading"))
        progress("training", 0, 1)
        model = train(speech, components, rank, threads, lambda done: progress("training", done, 1))
    write_file(output, model, overwrite=overwrite)

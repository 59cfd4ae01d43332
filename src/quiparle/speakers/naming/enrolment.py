"""From a clip to the speech, and the profile, that a person is remembered by."""

from collections.abc import Sequence

import numpy as np

from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.features import Spectrogram
from quiparle.core.arrays import Floats
from quiparle.core.errors import AudioError
from quiparle.core.frames import duration_of, flagged, joined, runs
from quiparle.core.result import Band
from quiparle.models.embeddings.base import Speech, VoiceModel, profiles_of
from quiparle.models.segmentation.analysis import Scene
from quiparle.models.segmentation.events import EventsModel, SoundEvents
from quiparle.speakers.clusters import Cluster

LEAST_SPEECH = 3.0
MOST_SPEECH = 180.0
_DOMINANT = 0.75
_SEGMENTS = 30


def dominant_speech(
    samples: Floats, scene: Scene, clusters: Sequence[Cluster], label: str, start: float
) -> Floats:
    """`label` and `start` say, in an error, which clip this is and where in its file it begins."""
    length = scene.events.frames
    talk = [duration_of(joined(cluster.spans, 1)) for cluster in clusters]
    spans = np.empty((0, 2), int)
    if clusters:
        ranked = [clusters[place] for place in np.argsort(talk)[::-1]]
        others = np.concatenate([spans, *(cluster.spans for cluster in ranked[1:])])
        spans = runs(flagged(joined(ranked[0].spans, 30), length) & ~flagged(others, length))
        if max(talk) < _DOMINANT * sum(talk) and sum(talk) >= LEAST_SPEECH * FRAME_RATE:
            turns = [max(scene.seconds(joined(c.spans, 70)), key=lambda t: t[1] - t[0]) for c in ranked[:4]]
            hints = "; ".join(
                f"--start {start + first:.1f} --end {start + last:.1f}" for first, last in turns
            )
            raise AudioError(
                f"{label} has {len(clusters)} voices and none dominates; choose one by its time ({hints})"
            )
    edges = np.rint(np.array(scene.seconds(spans)) * SAMPLE_RATE).astype(int)
    speech = np.concatenate([samples[:0], *(samples[first:last] for first, last in edges)])
    if len(speech) < LEAST_SPEECH * SAMPLE_RATE:
        raise AudioError(
            f"{label} has {len(speech) // (SAMPLE_RATE // 10) / 10:.1f} s of speech by one voice; "
            f"enrolling needs {LEAST_SPEECH:g} s, and 20 s or more is best"
        )
    return speech[: int(MOST_SPEECH * SAMPLE_RATE)]


def through_telephone(samples: Floats) -> Floats:
    """300 to 3400 Hz, over the faint hiss that any real line has."""
    size = -(-len(samples) // 2**14) * 2**14
    hertz = np.fft.rfftfreq(size, 1 / SAMPLE_RATE) + 1
    response = ((1 + (300 / hertz) ** 8) * (1 + (hertz / 3400) ** 30)) ** -0.5
    carried = np.fft.irfft(np.fft.rfft(samples, size) * response, size)[: len(samples)]
    return (carried + np.random.default_rng(0).normal(0, carried.std() / 100, len(carried))).astype(
        np.float32
    )


def band_of(spectrogram: Spectrogram, events: EventsModel) -> Band:
    return SoundEvents(events.logits(spectrogram), len(spectrogram)).band(np.arange(len(spectrogram)))


def profile(samples: Floats, events: EventsModel, model: VoiceModel) -> Floats:
    spectrogram = Spectrogram.of(samples)
    versions = {band_of(spectrogram, events): spectrogram}
    if "narrow" not in versions:
        versions["narrow"] = Spectrogram.of(through_telephone(samples))
    frames = np.arange(len(spectrogram))
    prints = [model.voiceprints(heard, [Speech(frames, band)], _SEGMENTS) for band, heard in versions.items()]
    return profiles_of(np.concatenate(prints), list(versions)).sum(axis=0)

"""One pass over a recording's samples. Everything after it works on what this keeps."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.decode import Audio
from quiparle.audio.features import HOP, MARGIN, Spectrogram, SpectrogramBuilder
from quiparle.core.arrays import Flags, Floats, Ints
from quiparle.core.result import Recording
from quiparle.core.threads import parallel_map
from quiparle.models.segmentation.events import EventsModel, SoundEvents
from quiparle.models.segmentation.local import BATCH, CONTEXT, WINDOW, WINDOW_STEP, Segmenter

_CHUNK = BATCH * WINDOW_STEP * HOP
_MARGIN = CONTEXT * HOP
_SHORTEST = SAMPLE_RATE // 5


@dataclass(frozen=True)
class Scene:
    """The little of a recording that a result is made from, besides its speakers."""

    recording: Recording
    offset: float
    """Seconds of digital silence before frame 0. Skipping them gives a delayed copy the same frames."""
    events: SoundEvents

    def seconds(self, spans: Ints) -> list[list[float]]:
        times = np.minimum((spans / FRAME_RATE + self.offset).round(3), self.recording.duration)
        return times.tolist()

    def spans(self, seconds: Iterable[tuple[float, float]]) -> Ints:
        frames = np.rint((np.array(list(seconds)).reshape(-1, 2) - self.offset) * FRAME_RATE)
        return frames.astype(np.int64).clip(0, self.events.frames)


@dataclass(frozen=True)
class Analysis:
    scene: Scene
    spectrogram: Spectrogram
    activity: Flags | None
    """The local segmentation [window, frame, local speaker], if there was a model for it."""


class _Chunks:
    """The samples in equal chunks, each with the margins that its first and last window need."""

    def __init__(self, audio: Audio, progress: Callable[[float], None]) -> None:
        self._audio, self._progress = audio, progress
        self.samples = self.skipped = 0

    def __iter__(self) -> Iterator[Floats]:
        held: list[Floats] = [np.zeros(_MARGIN, np.float32)]
        for block in self._audio.blocks():
            silent = (
                (int((block != 0).argmax()) if block.any() else len(block))
                if self.skipped == self.samples
                else 0
            )
            self.samples, self.skipped = self.samples + len(block), self.skipped + silent
            held.append(block[silent:])
            if sum(map(len, held)) >= _CHUNK + 2 * _MARGIN:
                rest = np.concatenate(held)
                while len(rest) >= _CHUNK + 2 * _MARGIN:
                    yield rest[: _CHUNK + 2 * _MARGIN]
                    rest = rest[_CHUNK:]
                held = [rest]
                self._progress(self.samples / SAMPLE_RATE)
        last = np.concatenate([*held, np.zeros(_MARGIN, np.float32)])
        if len(last) - 2 * _MARGIN >= _SHORTEST:
            yield last


def analyse(
    audio: Audio,
    events: EventsModel,
    segmenter: Segmenter | None,
    keep_music: bool,
    threads: int,
    progress: Callable[[float], None],
    meanwhile: Callable[[], None],
) -> Analysis:
    """`progress` gets the seconds read so far. One thread does `meanwhile` before it joins the others."""

    def work(numbered: tuple[int, Floats]) -> Flags:
        number, chunk = numbered
        builder.add(number, Spectrogram.of(chunk[_MARGIN - MARGIN : MARGIN - _MARGIN], with_margins=True))
        return segmenter.activity(chunk) if segmenter else no_activity

    chunks, builder, no_activity = (
        _Chunks(audio, progress),
        SpectrogramBuilder(),
        np.empty((0, WINDOW, 3), bool),
    )
    activity = np.concatenate([no_activity, *parallel_map(work, enumerate(chunks), threads, first=meanwhile)])
    spectrogram = builder.whole()
    scene = Scene(
        Recording(audio.name, round(chunks.samples / SAMPLE_RATE, 3)),
        chunks.skipped / SAMPLE_RATE,
        SoundEvents(events.logits(spectrogram), len(spectrogram), keep_music),
    )
    return Analysis(scene, spectrogram, activity if segmenter else None)

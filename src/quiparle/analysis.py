"""One pass over a recording's samples. Everything after it works on what this keeps."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from quiparle.acoustics.classes import Acoustics
from quiparle.acoustics.network import EventsModel
from quiparle.acoustics.segmentation import BATCH, WINDOW, Segmenter
from quiparle.arrays import Flags, Floats, Ints
from quiparle.audio import FRAME_RATE, SAMPLE_RATE
from quiparle.audio.decode import Audio
from quiparle.audio.features import HOP
from quiparle.audio.spectrogram import MARGIN, Spectrogram, SpectrogramBuilder
from quiparle.parallel import parallel_map
from quiparle.result import Recording

_CHUNK = BATCH * WINDOW * HOP
_SHORTEST = SAMPLE_RATE // 5


@dataclass(frozen=True)
class Analysis:
    recording: Recording
    offset: float
    """Seconds of digital silence before frame 0. Skipping them gives a delayed copy the same frames."""

    spectrogram: Spectrogram
    acoustics: Acoustics
    activity: Flags | None
    """The local segmentation, if there was a model for it."""

    def seconds(self, spans: Ints) -> list[list[float]]:
        times = np.minimum((spans / FRAME_RATE + self.offset).round(3), self.recording.duration)
        return times.tolist()

    def spans(self, seconds: Iterable[tuple[float, float]]) -> Ints:
        frames = np.rint((np.array(list(seconds)).reshape(-1, 2) - self.offset) * FRAME_RATE)
        return frames.astype(np.int64).clip(0, len(self.spectrogram))


class _Chunks:
    """The samples in equal chunks, each with the margins that its first and last frame need."""

    def __init__(self, audio: Audio, progress: Callable[[float], None]) -> None:
        self._audio, self._progress = audio, progress
        self.samples = self.skipped = 0

    def __iter__(self) -> Iterator[Floats]:
        held: list[Floats] = [np.zeros(MARGIN, np.float32)]
        for block in self._audio.blocks():
            silent = (
                (int((block != 0).argmax()) if block.any() else len(block))
                if self.skipped == self.samples
                else 0
            )
            self.samples, self.skipped = self.samples + len(block), self.skipped + silent
            held.append(block[silent:])
            if sum(map(len, held)) >= _CHUNK + 2 * MARGIN:
                rest = np.concatenate(held)
                while len(rest) >= _CHUNK + 2 * MARGIN:
                    yield rest[: _CHUNK + 2 * MARGIN]
                    rest = rest[_CHUNK:]
                held = [rest]
                self._progress(self.samples / SAMPLE_RATE)
        last = np.concatenate([*held, np.zeros(MARGIN, np.float32)])
        if len(last) - 2 * MARGIN >= _SHORTEST:
            yield last


def analyse(
    audio: Audio,
    events: EventsModel,
    segmenter: Segmenter | None,
    threads: int,
    progress: Callable[[float], None],
    meanwhile: Callable[[], None],
) -> Analysis:
    """`progress` gets the seconds read so far. One thread does `meanwhile` before it joins the others."""

    def work(numbered: tuple[int, Floats]) -> Flags:
        number, chunk = numbered
        builder.add(number, Spectrogram.of(chunk, with_margins=True))
        return segmenter.activity(chunk[MARGIN:-MARGIN]) if segmenter else no_activity

    chunks, builder, no_activity = _Chunks(audio, progress), SpectrogramBuilder(), np.empty((0, 3), bool)
    activity = np.concatenate([no_activity, *parallel_map(work, enumerate(chunks), threads, first=meanwhile)])
    spectrogram = builder.whole()
    return Analysis(
        Recording(audio.name, round(chunks.samples / SAMPLE_RATE, 3)),
        chunks.skipped / SAMPLE_RATE,
        spectrogram,
        Acoustics(events.logits(spectrogram), len(spectrogram)),
        activity if segmenter else None,
    )

"""Hits as audio files."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.formats.stems import distinct_stems
from quiparle.formats.times import Span
from quiparle.library.search import Hit

_MARGIN = 0.1  # a word's times often clip its first and last sounds


def file_names(hits: Sequence[Hit]) -> list[str]:
    stems = distinct_stems(hit.path for hit in hits)
    return [f"{stems[hit.path]}_{hit.start:08.2f}-{hit.end:08.2f}.flac" for hit in hits]


def cut(blocks: Iterable[Floats], spans: Iterable[Span]) -> Iterator[tuple[Span, Floats]]:
    """The samples of each span, in one pass that stops after the last."""
    held, source, position = deque[Floats](), iter(blocks), 0
    end = 0
    for span in sorted(spans):
        first = max(0, round((span[0] - _MARGIN) * SAMPLE_RATE))
        last = round((span[1] + _MARGIN) * SAMPLE_RATE)
        while True:
            while held and position + len(held[0]) <= first:
                position += len(held.popleft())
            if end >= last or (block := next(source, None)) is None:
                break
            held.append(block)
            end += len(block)
        yield span, np.concatenate([np.zeros(0, np.float32), *held])[first - position : last - position]

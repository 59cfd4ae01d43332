"""Hits as audio files."""

import logging
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.channels import as_floats
from quiparle.audio.encode import encode
from quiparle.audio.playback import Playback
from quiparle.formats.labels import one_line
from quiparle.library import catalogue, scanning
from quiparle.library.search import Hit
from quiparle.library.store import Store

log = logging.getLogger("quiparle")
_MARGIN = 0.1  # a word's times often clip its first and last sounds


def cut(store: Store, recording: int, hits: Iterable[Hit]) -> Iterator[bytes]:
    """Each hit of one recording as FLAC."""
    with store.reading() as db:
        source = catalogue.described(db, catalogue.resolve(db, recording))
        [indexed] = scanning.known(db, "id = ?", recording)
    if scanning.File.at(source.path) != indexed.file:
        log.warning(f"{one_line(source.path)} has changed, so its clips may be off; index it again")
    playback = Playback(Path(source.path), source.stream, source.duration)
    for hit in hits:
        first = max(0, round((hit.start - _MARGIN) * SAMPLE_RATE))
        last = min(playback.length, round((hit.end + _MARGIN) * SAMPLE_RATE))
        yield encode(as_floats(np.frombuffer(playback.read(first, max(0, last - first)), "<i2")), "flac")

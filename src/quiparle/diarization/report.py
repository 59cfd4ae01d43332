"""From clusters of frames to a result."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.acoustics.classes import EVENT_GAP
from quiparle.analysis import Analysis
from quiparle.arrays import Ints
from quiparle.result import Event, Models, Result, Speaker, Turn
from quiparle.timeline import frames_of, joined, runs

_BRIDGED = {False: 70, True: 100}
"""Pauses within a turn, with the local segmentation's fine edges and with LIUM's methods."""

_SHORTEST_TURN = 10
_OWN_BAND = 200  # a shorter turn says too little of its band, and takes its speaker's


@dataclass(frozen=True)
class Voice:
    spans: Ints
    name: str | None = None
    confidence: float | None = None


def in_order(voices: Sequence[Voice], analysis: Analysis) -> dict[str, tuple[int, Ints]]:
    """Ids S1, S2, ... by first appearance: for each, its place among the voices, and its turns."""
    bridged = [joined(voice.spans, _BRIDGED[analysis.activity is None]) for voice in voices]
    turns = [spans[spans[:, 1] - spans[:, 0] >= _SHORTEST_TURN] for spans in bridged]
    order = sorted((spans[0, 0], place) for place, spans in enumerate(turns) if len(spans))
    return {f"S{number}": (place, turns[place]) for number, (_, place) in enumerate(order, 1)}


def result_of(voices: Sequence[Voice], analysis: Analysis, models: Models) -> Result:
    acoustics, speakers, turns = analysis.acoustics, [], []
    ordered = in_order(voices, analysis)
    for identifier, (place, spans) in ordered.items():
        voice, frames = voices[place], frames_of(spans)
        confidence = None if voice.confidence is None else round(voice.confidence, 4)
        speakers.append(Speaker(identifier, voice.name, confidence, acoustics.gender(frames)))
        usual = acoustics.band(frames)
        for (first, last), (start, end) in zip(spans.tolist(), analysis.seconds(spans), strict=True):
            band = usual if last - first < _OWN_BAND else acoustics.band(np.arange(first, last))
            turns.append(Turn(start, end, identifier, band))
    speech = joined(
        np.concatenate([np.empty((0, 2), int), *(spans for _, spans in ordered.values())]), EVENT_GAP
    )
    events = [Event(start, end, "speech") for start, end in analysis.seconds(speech)]
    events += [Event(start, end, "music") for start, end in analysis.seconds(runs(acoustics.music))]
    return Result(
        analysis.recording,
        models,
        tuple(speakers),
        tuple(sorted(turns, key=lambda turn: (turn.start, turn.end))),
        tuple(sorted(events, key=lambda event: (event.start, event.end))),
    )

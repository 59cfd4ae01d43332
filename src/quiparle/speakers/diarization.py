"""From clusters of frames to a result."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from quiparle.core.frames import frames_of, joined, runs
from quiparle.core.result import Event, ModelNames, Result, Speaker, Turn
from quiparle.models.segmentation import local
from quiparle.models.segmentation.analysis import Scene
from quiparle.models.segmentation.events import EVENT_GAP
from quiparle.speakers.clusters import Cluster

_SHORTEST_TURN = 10
_OWN_BAND = 200  # a shorter turn says too little of its band, and takes its speaker's


@dataclass(frozen=True)
class Diarization:
    """Who spoke when, with what it takes to name the speakers later, without the audio."""

    scene: Scene
    clusters: Sequence[Cluster]
    models: ModelNames

    @cached_property
    def speakers(self) -> dict[str, Cluster]:
        """The clusters by id, S1, S2... in order of appearance, each with its turns for spans."""
        # The local segmentation has finer edges than the papers' methods, which bridge a second.
        pause = 70 if self.models.get("segmentation") == local.NAME else 100
        bridged = [joined(cluster.spans, pause) for cluster in self.clusters]
        turns = [spans[spans[:, 1] - spans[:, 0] >= _SHORTEST_TURN] for spans in bridged]
        order = sorted((spans[0, 0], place) for place, spans in enumerate(turns) if len(spans))
        return {
            f"S{number}": replace(self.clusters[place], spans=turns[place])
            for number, (_, place) in enumerate(order, 1)
        }

    def result(self) -> Result:
        scene, speakers, turns = self.scene, [], []
        for identifier, cluster in self.speakers.items():
            frames = frames_of(cluster.spans)
            confidence = None if cluster.confidence is None else round(cluster.confidence, 4)
            speakers.append(Speaker(identifier, cluster.name, confidence, scene.events.gender(frames)))
            usual = scene.events.band(frames)
            for (first, last), (start, end) in zip(
                cluster.spans.tolist(), scene.seconds(cluster.spans), strict=True
            ):
                band = usual if last - first < _OWN_BAND else scene.events.band(np.arange(first, last))
                turns.append(Turn(start, end, identifier, band))
        spoken = np.concatenate(
            [np.empty((0, 2), int), *(cluster.spans for cluster in self.speakers.values())]
        )
        events = [Event(start, end, "speech") for start, end in scene.seconds(joined(spoken, EVENT_GAP))]
        events += [Event(start, end, "music") for start, end in scene.seconds(runs(scene.events.music))]
        return Result(
            scene.recording,
            self.models,
            tuple(speakers),
            tuple(sorted(turns, key=lambda turn: (turn.start, turn.end))),
            tuple(sorted(events, key=lambda event: (event.start, event.end))),
        )

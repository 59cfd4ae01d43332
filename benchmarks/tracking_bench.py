"""The pipeline's tracking for many settings, with the work that they share done once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from quiparle import formats
from quiparle.audio.decode import open_audio
from quiparle.classic.amiral.strategies import Weights
from quiparle.classic.amiral.tracking import Tracker, accepted
from quiparle.core.arrays import Floats
from quiparle.core.frames import duration_of, joined
from quiparle.core.options import THRESHOLD, Options
from quiparle.core.result import ModelNames, Result
from quiparle.core.threads import single_threaded_blas
from quiparle.loader import Models
from quiparle.models.segmentation.analysis import Analysis
from quiparle.pipeline import Pipeline
from quiparle.speakers.clusters import Cluster, Embedder
from quiparle.speakers.diarization import Diarization
from quiparle.speakers.naming.identification import Gallery, merged_by_name, named, only

LEAST_FRAMES = 500


@cache
def _analysis(file: Path, threads: int) -> Analysis:
    with open_audio(file) as audio:
        return Pipeline(Models(Options(method="neural", voice_model="gmm", threads=threads))).analyse(audio)


class Bench:
    def __init__(self, model: str, clips: Mapping[str, Floats], threads: int | None) -> None:
        self.models = Models(Options(voice_model=model, threads=threads))
        self.pipeline, self.name = Pipeline(self.models), self.models.voice_model.name
        speech = [self.pipeline.speech_to_enroll(samples, name) for name, samples in clips.items()]
        self._speech = dict(zip(clips, speech, strict=True))
        self._profiles = dict(zip(clips, map(self.pipeline.profile, speech), strict=True))
        self.gallery = self._gallery(tuple(clips))
        self._diarization, self._tracker = (
            cache(self._cluster),
            cache(lambda file: Tracker(self._embedder(file))),
        )

    def _gallery(self, names: tuple[str, ...]) -> Gallery:
        profiles = np.stack([self._profiles[name] for name in names])
        return Gallery(names, profiles, lambda row: [self._speech[names[row]]])

    def _embedder(self, file: Path) -> Embedder:
        return self.pipeline.embedder(_analysis(file, self.models.threads))

    def _cluster(self, file: Path, method: str) -> Diarization:
        analysis = _analysis(file, self.models.threads)
        return self.pipeline.cluster(
            analysis if method == "neural" else replace(analysis, activity=None), for_naming=True
        )

    def _named(self, file: Path, method: str, gallery: Gallery | None, options: Options) -> Result:
        diarization = self._diarization(file, method)
        clusters = named(diarization.clusters, gallery, self.models.calibration, options)
        return replace(diarization, clusters=merged_by_name(clusters)).result()

    @single_threaded_blas()
    def diarize(self, file: Path, method: str, *, named: bool) -> Result:
        return self._named(file, method, self.gallery if named else None, Options())

    @single_threaded_blas()
    def track(
        self,
        file: Path,
        strategy: str,
        thresholds: Sequence[float] = (THRESHOLD,),
        among: Collection[str] | None = None,
        weights: Weights | None = None,
        **settings: Any,
    ) -> list[Result]:
        """A result for each threshold. With `among`, only those people are enrolled."""
        names, options = tuple(among or self._profiles), Options(strategy=strategy, **settings)
        gallery = self._gallery(names)
        if strategy == "clusters":
            return [
                only(self._named(file, "neural", gallery, replace(options, threshold=t)), names)
                for t in thresholds
            ]
        found = self._tracker(file).detections(gallery, self.models.calibration, options, weights)
        scene = _analysis(file, self.models.threads).scene
        return [Diarization(scene, accepted(found, names, t), ModelNames()).result() for t in thresholds]

    def speakers(self, file: Path) -> Iterator[tuple[str, Floats]]:
        """Each person of the reference who has 5 s of speech, with the profile of their turns."""
        scene, [reference] = (
            _analysis(file, self.models.threads).scene,
            formats.read(file.with_suffix(".rttm")),
        )
        for speaker in reference.speakers:
            spans = scene.spans((t.start, t.end) for t in reference.turns if t.speaker == speaker.id)
            if duration_of(joined(spans, 1)) >= LEAST_FRAMES:
                yield speaker.label, self._embedder(file).embedded([Cluster(spans)])[0].profile

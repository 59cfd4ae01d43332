"""The pipeline's tracking for many settings, with the work that they share done once."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from quiparle import formats
from quiparle.analysis import Analysis
from quiparle.arrays import Floats
from quiparle.audio.decode import open_audio
from quiparle.diarization.clusters import Cluster, Listener
from quiparle.diarization.count import Count
from quiparle.diarization.report import Voice, result_of
from quiparle.options import THRESHOLD
from quiparle.pipeline import Pipeline, own_threads
from quiparle.result import Models, Result
from quiparle.timeline import frames_of, joined
from quiparle.tracking import naming
from quiparle.tracking.gallery import Gallery
from quiparle.tracking.search import Search, detections, people
from quiparle.tracking.units import Unit, units_of

LEAST_FRAMES = 500


@cache
def _analysis(file: Path, threads: int) -> Analysis:
    with open_audio(file) as audio:
        return Pipeline(method="neural", voice_model="gmm", threads=threads).analyse(audio)


class Bench:
    def __init__(self, model: str, clips: Mapping[str, Floats], threads: int | None) -> None:
        self.pipeline = Pipeline(voice_model=model, threads=threads)
        self.name = self.pipeline.voices.name
        speech = {name: self.pipeline.speech_to_enroll(samples, name) for name, samples in clips.items()}
        profiles = np.stack(list(map(self.pipeline.profile, speech.values())))
        self.gallery = Gallery(tuple(speech), profiles, lambda name: [speech[name]])
        self._clusters, self._units = cache(self._find_clusters), cache(self._find_units)

    def _analysis(self, file: Path, method: str | None) -> Analysis:
        """As that method sees the recording; None for the strategies that use none."""
        analysis = _analysis(file, self.pipeline.threads)
        return analysis if method == "neural" else replace(analysis, activity=None)

    def _listener(self, file: Path) -> Listener:
        return self.pipeline._listener(self._analysis(file, None))

    def _find_clusters(self, file: Path, method: str) -> list[Cluster]:
        clusters = self.pipeline._clusters(self._analysis(file, method), Count())
        return naming.examined(clusters, self._listener(file))

    def _find_units(self, file: Path) -> list[Unit]:
        return units_of(self._listener(file))

    def _named(self, file: Path, method: str, gallery: Gallery, search: Search) -> list[Voice]:
        clusters, listener = self._clusters(file, method), self._listener(file)
        calibration = self.pipeline.calibration
        return naming.named(
            clusters, listener, gallery, calibration, search.threshold, Count(), search.purity
        )

    @own_threads()
    def diarize(self, file: Path, method: str, *, named: bool) -> Result:
        if named:
            voices = self._named(file, method, self.gallery, Search((), THRESHOLD, "clusters"))
        else:
            voices = [Voice(cluster.spans) for cluster in self._clusters(file, method)]
        return result_of(voices, self._analysis(file, method), Models())

    @own_threads()
    def track(
        self,
        file: Path,
        strategy: str,
        thresholds: Sequence[float] = (THRESHOLD,),
        among: Collection[str] | None = None,
        **options: Any,
    ) -> list[Result]:
        """A result for each threshold. With `among`, only those people are enrolled."""
        names = tuple(among or self.gallery.names)
        profiles = self.gallery.profiles[list(map(self.gallery.names.index, names))]
        gallery, search = Gallery(names, profiles, self.gallery.clips), Search(names, 0, strategy, **options)
        if strategy == "clusters":
            analysis = self._analysis(file, "neural")
            swept = [self._named(file, "neural", gallery, replace(search, threshold=t)) for t in thresholds]
        else:
            analysis, calibration = self._analysis(file, None), self.pipeline.calibration
            found = detections(self._units(file), self._listener(file), gallery, calibration, search)
            swept = [people(found, threshold) for threshold in thresholds]
        return [naming.only(result_of(voices, analysis, Models()), names) for voices in swept]

    def speakers(self, file: Path) -> Iterator[tuple[str, Floats]]:
        """Each person of the reference who has 5 s of speech, with the profile of their turns."""
        analysis, [reference] = self._analysis(file, None), formats.read(file.with_suffix(".rttm"))
        for speaker in reference.speakers:
            spans = analysis.spans((t.start, t.end) for t in reference.turns if t.speaker == speaker.id)
            if len(frames_of(joined(spans, 1))) >= LEAST_FRAMES:
                yield speaker.label, naming.examined([Cluster(spans)], self._listener(file))[0].profile

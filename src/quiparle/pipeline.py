"""The one place that chains the steps. It is given its models, and loads nothing.

audio -> segmentation -> embeddings -> clustering -> names -> words
"""

from collections.abc import Collection
from dataclasses import replace

from quiparle.asr.recogniser import transcribe
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import Audio, open_audio
from quiparle.classic import bic
from quiparle.classic.amiral.tracking import Tracker, accepted
from quiparle.core import Progress, no_progress
from quiparle.core.arrays import Floats
from quiparle.core.errors import log
from quiparle.core.frames import frames_of, joined
from quiparle.core.result import ModelNames, Result
from quiparle.core.threads import single_threaded_blas
from quiparle.loader import Models
from quiparle.models.segmentation import local
from quiparle.models.segmentation.analysis import Analysis, analyse
from quiparle.speakers.clustering import neural
from quiparle.speakers.clusters import Cluster, Embedder
from quiparle.speakers.diarization import Diarization
from quiparle.speakers.naming import enrolment
from quiparle.speakers.naming.identification import Gallery, merged_by_name, named, only


class Pipeline:
    def __init__(self, models: Models, progress: Progress = no_progress) -> None:
        self.models, self.options, self._progress = models, models.options, progress

    @single_threaded_blas()
    def analyse(self, audio: Audio, *, segment: bool = True) -> Analysis:
        """The pass over the samples. The voice model gets ready meanwhile."""
        models = self.models
        events, segmenter = models.events, models.segmenter if segment else None
        self._progress("listening", 0, audio.expected_duration)
        analysis = analyse(
            audio,
            events,
            segmenter,
            self.options.keep_music,
            models.threads,
            lambda seconds: self._progress("listening", seconds, audio.expected_duration),
            meanwhile=lambda: models.load(segmenter=segment),
        )
        self._progress("comparing voices", 0, None)
        return analysis

    def embedder(self, analysis: Analysis) -> Embedder:
        return Embedder(analysis.spectrogram, analysis.scene.events, self.models.voice_model)

    def _diarization(self, analysis: Analysis, clusters: list[Cluster], used: ModelNames) -> Diarization:
        """Each cluster's gender is judged as a whole."""
        scene = analysis.scene
        voices = [frames for cluster in clusters if len(frames := frames_of(joined(cluster.spans, 1)))]
        if voices and (model := self.models.gender_model):
            odds = model.female_odds(analysis.spectrogram, voices)
            scene = replace(scene, events=scene.events.with_genders(voices, odds))
        return Diarization(scene, clusters, used)

    @single_threaded_blas()
    def cluster(self, analysis: Analysis, *, for_naming: bool = False) -> Diarization:
        """Anonymous speakers. Those that are `for_naming` have voiceprints, whatever the method."""
        scene, count, method = analysis.scene, self.options.count, self.options.method
        if analysis.activity is None:
            used = {"segmentation": method or "bic"}
            clusters = bic.diarize(
                analysis.spectrogram,
                scene.events.voiced,
                count,
                self.models.threads,
                fast=method == "bic-fast",
            )
        else:
            used = {"segmentation": local.NAME}
            clusters = neural.diarize(analysis.activity, self.embedder(analysis), self.models.linkage, count)
        if 0 < len(clusters) < count.fewest:
            log.warning(f"{scene.recording.name} has too little speech for {count.fewest} speakers")
        if for_naming:
            clusters = self.embedder(analysis).embedded(clusters)
        if for_naming or analysis.activity is not None:
            used["voice"] = self.models.voice_model.name
        return self._diarization(analysis, clusters, ModelNames(used))

    @single_threaded_blas()
    def diarize(self, audio: Audio, gallery: Gallery | None = None) -> Result:
        """Who spoke when, with the names of those in the gallery."""
        diarization = self.cluster(self.analyse(audio), for_naming=bool(gallery))
        if gallery:
            clusters = named(diarization.clusters, gallery, self.models.calibration, self.options)
            diarization = replace(diarization, clusters=merged_by_name(clusters))
        return diarization.result()

    @single_threaded_blas()
    def track(self, audio: Audio, gallery: Gallery, who: Collection[str]) -> Result:
        """The turns of the people in `who`, and nobody else's."""
        models, options = self.models, self.options
        if options.strategy == "clusters":
            return only(self.diarize(audio, gallery), who)
        analysis = self.analyse(audio, segment=False)
        tracker = Tracker(self.embedder(analysis))
        found = tracker.detections(gallery, models.calibration, options, models.transition_weights)
        used = ModelNames(segmentation=options.strategy, voice=models.voice_model.name)
        return self._diarization(analysis, accepted(found, who, options.threshold), used).result()

    @single_threaded_blas()
    def transcribe(self, audio: Audio, result: Result) -> Result:
        """That result of the same audio, with the words of its turns."""
        total, recogniser = result.recording.duration, self.models.recogniser
        self._progress("transcribing", 0, total)
        words = transcribe(
            audio.blocks(),
            result,
            recogniser,
            language=self.options.language,
            vocabulary=self.models.vocabulary,
            progress=lambda seconds: self._progress("transcribing", seconds, total),
        )
        return replace(result, words=words, models=ModelNames(result.models, words=recogniser.name))

    def speech_to_enroll(self, samples: Floats, label: str, start: float = 0.0) -> Floats:
        """Of a clip's samples, those where its one dominant voice speaks alone. Errors name it by `label`."""
        with open_audio(samples, sample_rate=SAMPLE_RATE) as audio:
            diarization = self.cluster(self.analyse(audio))
        return enrolment.dominant_speech(samples, diarization.scene, diarization.clusters, label, start)

    @single_threaded_blas()
    def profile(self, samples: Floats) -> Floats:
        """The profile of enrolled speech. A studio voice is also heard as a telephone would carry it."""
        return enrolment.profile(samples, self.models.events, self.models.voice_model)

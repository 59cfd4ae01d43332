"""The one place that chains the steps."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from threadpoolctl import ThreadpoolController

from quiparle import models
from quiparle.acoustics import segmentation
from quiparle.analysis import Analysis, analyse
from quiparle.arrays import Floats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import Audio, open_audio
from quiparle.diarization import bic, neural
from quiparle.diarization.clusters import Cluster, Listener
from quiparle.diarization.count import UNKNOWN_COUNT, Count
from quiparle.diarization.report import Voice, in_order, result_of
from quiparle.options import THRESHOLD, Progress, StrPath, no_progress
from quiparle.parallel import thread_count
from quiparle.result import Models, Result
from quiparle.tracking import enrolment, naming
from quiparle.tracking.gallery import Gallery
from quiparle.tracking.search import Search, detections, people
from quiparle.tracking.units import units_of
from quiparle.voiceprints.comparison import Calibration, bundled
from quiparle.voiceprints.model import VoiceModel

if TYPE_CHECKING:
    from quiparle.transcription import Recogniser

log = logging.getLogger("quiparle")
_libraries = cache(ThreadpoolController)


@contextmanager
def own_threads() -> Iterator[None]:
    """Our threads fill the allowed cores, so the linear algebra library must not start its own."""
    with _libraries().limit(limits=1, user_api="blas"):
        yield


@dataclass(frozen=True)
class Survey:
    """An anonymous result, with what it takes to name its speakers later without the audio."""

    result: Result
    profiles: dict[str, Floats]


class Pipeline:
    """The models and options that hold for many recordings. Each model is loaded when it is first needed."""

    def __init__(
        self,
        *,
        method: str | None = None,
        voice_model: StrPath | None = None,
        events_model: StrPath | None = None,
        calibration: StrPath | None = None,
        keep_music: bool = False,
        threads: int | None = None,
        progress: Progress = no_progress,
    ) -> None:
        self.threads, self._progress = thread_count(threads), progress
        self._method, self._keep_music = method, keep_music
        self._voice_model, self._events_model = voice_model, events_model
        self._calibration = calibration or os.environ.get("QUIPARLE_CALIBRATION")

    @cached_property
    def voices(self) -> VoiceModel:
        return models.voice_model(self._voice_model, self.threads)

    @cached_property
    def calibration(self) -> Calibration:
        return Calibration.read(Path(self._calibration or bundled(self.voices)), self.voices)

    def load(self, *, segment: bool = True, voices: bool = False) -> None:
        """Fail now, before any audio is read, on a model that cannot be had."""
        models.events_model(self._events_model, self.threads)
        if (segment and models.segmenter(self._method, self.threads)) or voices or self._voice_model:
            _ = self.calibration if self._calibration else self.voices

    def analyse(self, audio: Audio, *, segment: bool = True) -> Analysis:
        events = models.events_model(self._events_model, self.threads)
        segmenter = models.segmenter(self._method, self.threads) if segment else None
        self._progress("listening", 0, audio.expected_duration)
        with own_threads():
            analysis = analyse(
                audio,
                events,
                segmenter,
                self.threads,
                lambda seconds: self._progress("listening", seconds, audio.expected_duration),
                meanwhile=lambda: self.load(segment=segment),
            )
        self._progress("comparing voices", 0, None)
        return replace(analysis, acoustics=replace(analysis.acoustics, keep_music=self._keep_music))

    def _clusters(self, analysis: Analysis, count: Count) -> list[Cluster]:
        spectrogram, acoustics = analysis.spectrogram, analysis.acoustics
        if analysis.activity is None:
            clusters = bic.diarize(
                spectrogram, acoustics.voiced, count, self.threads, fast=self._method == "bic-fast"
            )
        else:
            activity = analysis.activity & ~acoustics.removed[:, None]
            clusters = neural.diarize(activity, self._listener(analysis), count)
        if 0 < len(clusters) < count.fewest:
            log.warning(f"{analysis.recording.name} has too little speech for {count.fewest} speakers")
        return clusters

    def _models(self, analysis: Analysis, *, voices: bool) -> Models:
        neural_run = analysis.activity is not None
        used = {"segmentation": segmentation.NAME if neural_run else self._method or "bic"}
        return Models(used | ({"voice": self.voices.name} if neural_run or voices else {}))

    def _listener(self, analysis: Analysis) -> Listener:
        return Listener(analysis.spectrogram, analysis.acoustics, self.voices)

    @own_threads()
    def diarize(
        self,
        audio: Audio,
        count: Count = UNKNOWN_COUNT,
        gallery: Gallery | None = None,
        threshold: float = THRESHOLD,
        split_below: float = naming.PURE,
    ) -> Result:
        """Who spoke when, with the names of those in the gallery."""
        analysis = self.analyse(audio)
        clusters = self._clusters(analysis, count)
        if gallery and clusters:
            voices = naming.named(
                clusters, self._listener(analysis), gallery, self.calibration, threshold, count, split_below
            )
        else:
            voices = [Voice(cluster.spans) for cluster in clusters]
        return result_of(voices, analysis, self._models(analysis, voices=bool(gallery)))

    @own_threads()
    def survey(self, audio: Audio) -> Survey:
        analysis = self.analyse(audio)
        clusters = naming.examined(self._clusters(analysis, UNKNOWN_COUNT), self._listener(analysis))
        voices = [Voice(cluster.spans) for cluster in clusters]
        profiles = {
            speaker: clusters[place].profile for speaker, (place, _) in in_order(voices, analysis).items()
        }
        return Survey(result_of(voices, analysis, self._models(analysis, voices=True)), profiles)

    @own_threads()
    def track(self, audio: Audio, gallery: Gallery, search: Search) -> Result:
        """The turns of the people who are sought, and nobody else's."""
        if search.strategy == "clusters":
            result = self.diarize(audio, UNKNOWN_COUNT, gallery, search.threshold, search.purity)
            return naming.only(result, search.who)
        analysis = self.analyse(audio, segment=False)
        listener = self._listener(analysis)
        found = detections(units_of(listener), listener, gallery, self.calibration, search)
        models_used = Models(segmentation=search.strategy, voice=self.voices.name)
        return result_of(people(found, search.threshold), analysis, models_used)

    @own_threads()
    def speech_to_enroll(self, samples: Floats, label: str, start: float = 0.0) -> Floats:
        """Of a clip's samples, those where its one dominant voice speaks alone. Errors name it by `label`."""
        with open_audio(samples, sample_rate=SAMPLE_RATE) as audio:
            analysis = self.analyse(audio)
        return enrolment.dominant_speech(
            samples, analysis, self._clusters(analysis, UNKNOWN_COUNT), label, start
        )

    @own_threads()
    def profile(self, samples: Floats) -> Floats:
        """The profile of enrolled speech. A studio voice is also heard as a telephone would carry it."""
        return enrolment.profile(samples, models.events_model(self._events_model, self.threads), self.voices)

    def transcribe(
        self,
        audio: Audio,
        result: Result,
        recogniser: "Recogniser",
        *,
        language: str | None = None,
        vocabulary: Sequence[str] = (),
    ) -> Result:
        """That result of the same audio, with the words of its turns."""
        from quiparle.transcription import transcribe

        total = result.recording.duration
        self._progress("transcribing", 0, total)
        with own_threads():
            words = transcribe(
                audio.blocks(),
                result,
                recogniser,
                language=language,
                vocabulary=vocabulary,
                progress=lambda seconds: self._progress("transcribing", seconds, total),
            )
        return replace(result, words=words, models=Models(result.models, words=recogniser.name))

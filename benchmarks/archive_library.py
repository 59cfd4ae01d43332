"""A generated library of any size: Zipf-distributed words and people, and random voiceprints."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from quiparle.audio import FRAME_RATE
from quiparle.core.options import Options
from quiparle.core.result import ModelNames, Recording
from quiparle.indexing.ingest import ingest
from quiparle.indexing.jobs import Job, Outcome
from quiparle.indexing.linking import Linker
from quiparle.library.profiles import adopt, packed
from quiparle.library.recordings import File, put_recording
from quiparle.library.store import Database, Store
from quiparle.library.voices import settle_voices
from quiparle.library.words import TIMING, Row, insert_passages, passage_id, unpacked_words
from quiparle.loader import Models
from quiparle.models.segmentation.analysis import Scene
from quiparle.models.segmentation.events import CLASSES, STEP, SoundEvents
from quiparle.speakers.clusters import Cluster, Segment
from quiparle.speakers.diarization import Diarization

VOCABULARY = 50_000
SPEAKERS, TURNS, WORDS = 10, 225, 40  # in an hour, in an hour, and in a turn of 16 s
VOICES_PER_HOUR = 5

_SYLLABLES = [consonant + vowel for consonant in "bdfklmnprstv" for vowel in "aeiou"]
_TIMES = [(16.0 * number, 16.0 * number + 15.5) for number in range(TURNS)]


def word(rank: int) -> str:
    return (word(rank // len(_SYLLABLES) - 1) if rank >= len(_SYLLABLES) else "") + _SYLLABLES[rank % 60]


class Generator:
    """Each hour has five voices that are new, and five of the earlier ones, mostly the first few."""

    def __init__(self, path: Path, voice_model: str | None) -> None:
        self.store, self._random = Store(path), np.random.default_rng(0)
        self._models = Models(Options(library=path, voice_model=voice_model))
        self._words = np.array([word(rank) for rank in range(VOCABULARY)], object)
        timings = np.zeros((TURNS, WORDS), TIMING)
        timings["start"] = 16_000 * np.arange(TURNS)[:, None] + 380 * np.arange(WORDS)
        timings["end"], timings["confidence"] = timings["start"] + 300, 9000
        self._timings = [row.tobytes() for row in timings]

    def _zipf(self, most: int, size: int | tuple[int, int]) -> np.ndarray:
        return ((most + 1) ** self._random.random(size)).astype(int) - 1

    def _cast(self, hour: int) -> list[int]:
        new = range(VOICES_PER_HOUR * hour + 1, VOICES_PER_HOUR * (hour + 1) + 1)
        return [*new, *(self._zipf(new[-1], SPEAKERS - VOICES_PER_HOUR) + 1).tolist()]

    def _profile(self, voice: int) -> np.ndarray:
        dimension = self._models.voice_model.dimension
        direction = np.random.default_rng(voice).normal(size=dimension) + self._random.normal(
            0, 0.3, dimension
        )
        profile = np.zeros((2, 1 + dimension), np.float32)
        profile[0] = [20, *(16 * direction / np.linalg.norm(direction))]
        return profile

    def _passages(self, recording: int) -> list[Row]:
        said = self._words[self._zipf(VOCABULARY, (TURNS, WORDS))]
        said[:, 12::13] += "."
        return [
            (passage_id(recording, start), f"S{1 + number % SPEAKERS}", "\t".join(texts), timings)
            for number, ((start, _), texts, timings) in enumerate(
                zip(_TIMES, said, self._timings, strict=True)
            )
        ]

    def _add(self, db: Database, hour: int) -> None:
        columns = {"path": b"/archive/%d.mp3" % hour, "name": str(hour), "size": 0, "modified": "0"}
        columns |= {"sketch": b"", "sound": b"%d" % hour, "duration": 3600, "outdated": False}
        recording = put_recording(db, None, columns | {"settings": '{"turns": {}, "words": {}}'})
        db.execute("INSERT INTO timelines VALUES (?, '[]', '[]', randomblob(36000))", (recording,))
        db.executemany("INSERT INTO voices DEFAULT VALUES", [()] * VOICES_PER_HOUR)
        for place, voice in enumerate(self._cast(hour)):
            turns = [(*times, "wide") for times in _TIMES[place::SPEAKERS]]
            gender, profile = ("female", "male")[voice % 2], packed(self._profile(voice))
            db.execute(
                "INSERT INTO speakers VALUES (?, ?, ?, 'automatic', NULL, ?, ?, ?, ?)",
                (recording, f"S{1 + place}", voice, gender, 15.5 * len(turns), json.dumps(turns), profile),
            )
        insert_passages(db, self._passages(recording))

    def fill(self, hours: int) -> None:
        """Straight into the tables: linking them all would take an hour."""
        with self.store.writing(create=True) as db:
            adopt(db, self._models.indexing_model, upgrade=False)
            for hour in range(hours):
                self._add(db, hour)
            settle_voices(db, range(1, VOICES_PER_HOUR * hours + 1))

    def one_more(self, hour: int) -> tuple[Job, Outcome]:
        spans = np.rint(FRAME_RATE * np.array(_TIMES)).astype(int)
        clusters = [
            Cluster(spans[place::SPEAKERS], [Segment(spans[place::SPEAKERS], self._profile(voice))])
            for place, voice in enumerate(self._cast(hour))
        ]
        events = SoundEvents(np.full((3600 * FRAME_RATE // STEP, len(CLASSES)), -9.0), 3600 * FRAME_RATE)
        used = ModelNames(segmentation="bic", words="generated")
        diarization = Diarization(Scene(Recording(str(hour), 3600), 0, events), clusters, used)
        words = tuple(word for row in self._passages(0) for word in unpacked_words(*row[1:]))
        outcome = Outcome(self._random.bytes(36_000), diarization, replace(diarization.result(), words=words))
        return Job(File(f"/archive/{hour}.mp3", 0, "0"), {}, {}), outcome

    def link(self, job: Job, outcome: Outcome) -> None:
        """As the first recording of a run, which reads every voice from the file."""
        with self.store.writing() as db:
            ingest(db, job, outcome, self._models, Linker(self._models))

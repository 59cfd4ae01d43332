"""A generated library of any size: Zipf-distributed words and people, and random voiceprints."""

import json
from pathlib import Path

import numpy as np

from quiparle.library import catalogue, model, people, transcripts
from quiparle.library.filing import file_away
from quiparle.library.jobs import Job, Outcome
from quiparle.library.linking import Linker
from quiparle.library.profiles import packed
from quiparle.library.scanning import File
from quiparle.library.store import Database, Store
from quiparle.options import THRESHOLD
from quiparle.pipeline import Survey
from quiparle.result import Models, Recording, Result, Speaker, Turn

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
        self._pipeline, self._model = model.choose(self.store, voice_model, upgrade=False)
        self._words = np.array([word(rank) for rank in range(VOCABULARY)], object)
        timings = np.zeros((TURNS, WORDS), transcripts.TIMING)
        timings["start"] = 16_000 * np.arange(TURNS)[:, None] + 380 * np.arange(WORDS)
        timings["end"], timings["confidence"] = timings["start"] + 300, 9000
        self._timings = [row.tobytes() for row in timings]

    def _zipf(self, most: int, size: int | tuple[int, int]) -> np.ndarray:
        return ((most + 1) ** self._random.random(size)).astype(int) - 1

    def _cast(self, hour: int) -> list[int]:
        new = range(VOICES_PER_HOUR * hour + 1, VOICES_PER_HOUR * (hour + 1) + 1)
        return [*new, *(self._zipf(new[-1], SPEAKERS - VOICES_PER_HOUR) + 1).tolist()]

    def _profile(self, voice: int) -> np.ndarray:
        dimension = self._pipeline.voices.dimension
        direction = np.random.default_rng(voice).normal(size=dimension) + self._random.normal(
            0, 0.3, dimension
        )
        profile = np.zeros((2, 1 + dimension), np.float32)
        profile[0] = [20, *(16 * direction / np.linalg.norm(direction))]
        return profile

    def _passages(self, recording: int) -> list[transcripts.Row]:
        said = self._words[self._zipf(VOCABULARY, (TURNS, WORDS))]
        said[:, 12::13] += "."
        return [
            (transcripts.passage_id(recording, start), f"S{number % SPEAKERS}", "\t".join(texts), timings)
            for number, ((start, _), texts, timings) in enumerate(
                zip(_TIMES, said, self._timings, strict=True)
            )
        ]

    def _add(self, db: Database, hour: int) -> None:
        columns = {"path": b"/archive/%d.mp3" % hour, "name": str(hour), "size": 0, "modified": "0"}
        columns |= {"sketch": b"", "sound": b"%d" % hour, "duration": 3600, "outdated": False}
        recording = catalogue.put(db, None, columns | {"settings": '{"turns": {}, "words": {}}'})
        db.execute("INSERT INTO timelines VALUES (?, '[]', '[]', randomblob(36000))", (recording,))
        db.executemany("INSERT INTO voices DEFAULT VALUES", [()] * VOICES_PER_HOUR)
        for place, voice in enumerate(self._cast(hour)):
            turns = [(*times, "wide") for times in _TIMES[place::SPEAKERS]]
            gender, profile = ("female", "male")[voice % 2], packed(self._profile(voice))
            db.execute(
                "INSERT INTO speakers VALUES (?, ?, ?, 'automatic', NULL, ?, ?, ?, ?)",
                (recording, f"S{place}", voice, gender, 15.5 * len(turns), json.dumps(turns), profile),
            )
        transcripts.insert(db, self._passages(recording))

    def fill(self, hours: int) -> None:
        """Straight into the tables: linking them all would take an hour."""
        model.adopt(self.store, self._model, upgrade=False)
        with self.store.writing() as db:
            for hour in range(hours):
                self._add(db, hour)
            people.settle(db, range(1, VOICES_PER_HOUR * hours + 1))

    def one_more(self, hour: int) -> tuple[Job, Outcome]:
        labels = [f"S{place}" for place in range(SPEAKERS)]
        result = Result(
            Recording(str(hour), 3600),
            Models(segmentation="bic", words="generated"),
            tuple(map(Speaker, labels)),
            tuple(Turn(*times, labels[number % SPEAKERS]) for number, times in enumerate(_TIMES)),
            words=tuple(word for row in self._passages(0) for word in transcripts.words_of(*row[1:])),
        )
        profiles = dict(zip(labels, map(self._profile, self._cast(hour)), strict=True))
        outcome = Outcome(self._random.bytes(36_000), Survey(result, profiles), result)
        return Job(File(f"/archive/{hour}.mp3", 0, "0"), {}, {}), outcome

    def link(self, job: Job, outcome: Outcome) -> None:
        """As the first recording of a run, which reads every voice from the file."""
        with self.store.writing() as db:
            file_away(db, job, outcome, self._model, Linker(self._pipeline.calibration, THRESHOLD))

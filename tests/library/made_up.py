"""Recordings that exist only in the library, so that a test can say exactly who is in them."""

import zlib

import numpy as np

from quiparle.library import model
from quiparle.library.filing import file_away
from quiparle.library.jobs import Job, Outcome
from quiparle.library.linking import Linker
from quiparle.library.scanning import File
from quiparle.library.store import Store
from quiparle.options import THRESHOLD
from quiparle.pipeline import Survey
from quiparle.result import Event, Models, Recording, Result, Speaker, Turn, Word


def profile(person, dimension):
    """The same for the same name, and unlike any other's."""
    direction = np.random.default_rng(zlib.crc32(person.encode())).normal(size=dimension)
    return np.array([[10, *(8 * direction / np.linalg.norm(direction))], [0] * (dimension + 1)], np.float32)


def add(name, *script, library=None, threshold=THRESHOLD):
    """Each line of the script, `person: words`, takes ten seconds. Those whose name ends in a are women."""
    store = Store(library)
    pipeline, voices = model.choose(store, "gmm", upgrade=False, threads=1)
    model.adopt(store, voices, upgrade=False)
    turns, words = [], []
    for number, line in enumerate(script):
        person, _, text = line.partition(": ")
        turns.append(Turn(10.0 * number, 10.0 * number + 9, person))
        starts = np.arange(18) / 2 + 10 * number
        words += [Word(t, t + 0.5, word, person, 0.9) for t, word in zip(starts, text.split(), strict=False)]
    people = list(dict.fromkeys(turn.speaker for turn in turns))
    result = Result(
        Recording(name, 10.0 * len(script)),
        Models(segmentation="bic", voice="gmm", words="script"),
        tuple(Speaker(person, gender="female" if person[-1] == "a" else "male") for person in people),
        tuple(turns),
        (Event(9.0, 10.0, "music"),),
        tuple(words),
    )
    profiles = {person: profile(person.rstrip("'"), pipeline.voices.dimension) for person in people}
    job = Job(File(f"/archive/{name}.mp3", 1, "0"), {}, {})
    outcome = Outcome(name.encode(), Survey(result, profiles), result)
    with store.writing() as db:
        file_away(db, job, outcome, voices, Linker(pipeline.calibration, threshold))

"""Recordings that exist only in the library, so that a test can say exactly who is in them."""

import zlib
from dataclasses import replace
from types import SimpleNamespace

import numpy as np

from quiparle.core.options import THRESHOLD, Options
from quiparle.core.result import ModelNames, Recording, Word
from quiparle.indexing.ingest import ingest
from quiparle.indexing.jobs import Job, Outcome
from quiparle.indexing.linking import Linker
from quiparle.library.profiles import adopt
from quiparle.library.recordings import File
from quiparle.library.store import Store
from quiparle.loader import Models
from quiparle.models.segmentation.analysis import Scene
from quiparle.speakers.clusters import Cluster, Segment
from quiparle.speakers.diarization import Diarization


def profile(person, dimension):
    """The same for the same name, and unlike any other's."""
    direction = np.random.default_rng(zlib.crc32(person.encode())).normal(size=dimension)
    return np.array([[10, *(8 * direction / np.linalg.norm(direction))], [0] * (dimension + 1)], np.float32)


NEVER = 1 - 1e-15
"""A threshold that no link reaches."""


def add(name, *script, library=None, threshold=THRESHOLD):
    """Each line of the script, `person: words`, takes ten seconds. Those whose name ends in a are women."""
    models = Models(Options(library=library, voice_model="gmm", threshold=threshold, threads=1))
    people, spans, words = [line.partition(": ")[0] for line in script], {}, []
    for number, (person, line) in enumerate(zip(people, script, strict=True)):
        spans.setdefault(person, []).append((1000 * number, 1000 * number + 900))
        speaker, starts = f"S{list(spans).index(person) + 1}", np.arange(18) / 2 + 10 * number
        texts = line.partition(": ")[2].split()
        words += [Word(t, t + 0.5, word, speaker, 0.9) for t, word in zip(starts, texts, strict=False)]
    clusters = [
        Cluster(
            np.array(own), [Segment(np.array(own), profile(person.rstrip("'"), models.voice_model.dimension))]
        )
        for person, own in spans.items()
    ]
    events = SimpleNamespace(
        gender=lambda frames: "female" if people[frames[0] // 1000][-1] == "a" else "male",
        band=lambda frames: "wide",
        music=np.arange(1000) >= 900,
    )
    scene = Scene(Recording(name, 10.0 * len(script)), 0, events)
    diarization = Diarization(scene, clusters, ModelNames(segmentation="bic", voice="gmm", words="script"))
    outcome = Outcome(name.encode(), diarization, replace(diarization.result(), words=tuple(words)))
    with Store(library).writing(create=True) as db:
        adopt(db, models.indexing_model, upgrade=False)
        ingest(db, Job(File(f"/archive/{name}.mp3", 1, "0"), {}, {}), outcome, models, Linker(models))

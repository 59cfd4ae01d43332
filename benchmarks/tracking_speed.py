"""What naming adds to `diarize`, and the speed of each strategy, as whole commands."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from corpus import splice
from timing import quiparle

from quiparle.api.voices import enroll_folder, enrolled, forget_voices
from quiparle.library import people
from quiparle.library.profiles import packed
from quiparle.library.store import Store
from quiparle.options import STRATEGIES
from quiparle.pipeline import Pipeline

MANY = 5000
RUNS = 2


def crowded(library: Path, pipeline: Pipeline) -> None:
    """Fills the library with people who have a random voiceprint and no speech."""
    gallery, random = enrolled(library, pipeline), np.random.default_rng(0)
    assert gallery
    with Store(library).writing() as db:
        for number in range(len(gallery.names), MANY):
            profile = gallery.profiles[number % len(gallery.names)].copy()
            profile[:, 1:] = random.permuted(profile[:, 1:], axis=1)
            voice = people.person_called(db, f"generated {number}")
            clip = db.execute("INSERT INTO clips VALUES (NULL, ?, '', 20, '')", (voice,)).lastrowid
            row = clip, pipeline.voices.fingerprint, packed(profile)
            db.execute("INSERT INTO clip_profiles VALUES (?, ?, ?)", row)


def speeds(
    models: Sequence[str], files: list[Path], enrol: Path, minutes: float, scratch: Path
) -> dict[str, dict[str, str]]:
    recording, table = splice(files, 60 * minutes, scratch / "long.wav"), {}
    for model in models:
        pipeline = Pipeline(voice_model=model)
        name = pipeline.voices.name
        some, many, one = (scratch / f"{name}-{size}.db" for size in ("some", "many", "one"))
        names = [voice.label for voice in enroll_folder(enrol, library=some, voice_model=model)]
        crowded(Path(shutil.copy(some, many)), pipeline)
        forget_voices(*names[1:], library=shutil.copy(some, one))
        shared = [recording, "--voice-model", model, "--format", "rttm"]
        options = ["--anonymous"], ["--library", some], ["--library", many]
        runs = [[quiparle("diarize", *shared, *option).seconds for option in options] for _ in range(RUNS)]
        anonymous, *named = np.min(runs, axis=0)
        table[name] = {"diarize": f"{60 * minutes / anonymous:.0f}×"}
        for size, seconds in zip((len(names), MANY), named, strict=True):
            table[name][f"with {size:,} voices"] = f"{100 * (seconds / anonymous - 1):+.0f} %"
        for strategy in STRATEGIES:
            seconds = quiparle("track", *shared, "--library", one, "--strategy", strategy).seconds
            table[name][strategy] = f"{60 * minutes / seconds:.0f}×"
    return table

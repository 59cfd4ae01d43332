"""What naming adds to `diarize`, and the speed of each strategy, as whole commands."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from corpus import splice
from timing import quiparle

from quiparle.api.voices import enroll_folder, forget_voices
from quiparle.core.options import STRATEGIES, Options
from quiparle.indexing.gallery import enrolled
from quiparle.library.profiles import packed
from quiparle.library.store import Store
from quiparle.library.voices import person_called
from quiparle.loader import Models

MANY = 5000
RUNS = 2


def crowded(models: Models) -> None:
    """Fills the library with people who have a random voiceprint and no speech."""
    gallery, random = enrolled(models), np.random.default_rng(0)
    assert gallery
    with Store(models.options.library).writing() as db:
        for number in range(len(gallery.names), MANY):
            profile = gallery.profiles[number % len(gallery.names)].copy()
            profile[:, 1:] = random.permuted(profile[:, 1:], axis=1)
            voice = person_called(db, f"generated {number}")
            clip = db.execute("INSERT INTO clips VALUES (NULL, ?, '', 20, '')", (voice,)).lastrowid
            row = clip, models.voice_model.fingerprint, packed(profile)
            db.execute("INSERT INTO clip_profiles VALUES (?, ?, ?)", row)


def speeds(
    models: Sequence[str], files: list[Path], enrol: Path, minutes: float, scratch: Path
) -> dict[str, dict[str, str]]:
    recording, table = splice(files, 60 * minutes, scratch / "long.wav"), {}
    for model in models:
        name = Models(Options(voice_model=model)).voice_model.name
        some, many, one = (scratch / f"{name}-{size}.db" for size in ("some", "many", "one"))
        names = [voice.label for voice in enroll_folder(enrol, library=some, voice_model=model)]
        crowded(Models(Options(library=shutil.copy(some, many), voice_model=model)))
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

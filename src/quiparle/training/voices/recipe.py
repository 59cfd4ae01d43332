"""The recipe of the `compact` voice model."""

from functools import partial

import numpy as np

from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.errors import UsageError
from quiparle.core.files import check_writable, write_file
from quiparle.core.options import VOICES_STEPS, check_within
from quiparle.core.threads import single_threaded_blas, thread_count
from quiparle.models.embeddings.compact import Compact
from quiparle.training import needing_pytorch
from quiparle.training.corpus import load_corpus, read_manifest
from quiparle.training.voices.crops import Crops

_FEWEST_PEOPLE = 2


def train_voices(
    manifest: StrPath,
    output: StrPath,
    *,
    teacher: StrPath | None = None,
    steps: int = VOICES_STEPS,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """A `compact` voice model. `teacher` is Resemblyzer's `pretrained.pt`. Needs the `train` extra."""
    check_within("steps", steps, 20, 1_000_000)
    check_writable(output, overwrite, [manifest, *filter(None, [teacher])])
    threads, clips = thread_count(threads), read_manifest(manifest)
    with needing_pytorch("voices"):
        from quiparle.training import networks
        from quiparle.training.voices import network
        from quiparle.training.voices.teacher import Teacher
    networks.start(threads)
    tutor = None if teacher is None else Teacher(teacher)
    kinds = ["speech", *{clip.kind for clip in clips} - {"speech", "room"}]
    with single_threaded_blas():
        crops = Crops(
            load_corpus(clips, kinds, threads, partial(progress, "reading")), np.random.default_rng(0)
        )
        if len(crops.people) < _FEWEST_PEOPLE:
            raise UsageError("the manifest lists under two people with a second of speech; list more")
        targets = (
            tutor.targets(crops.people, Compact.dimension, lambda done: progress("teaching", done, 1))
            if tutor
            else None
        )
        model = network.train(crops, targets, steps, lambda done: progress("training", done, 1))
    write_file(output, model, overwrite=overwrite)

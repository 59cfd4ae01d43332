"""The recipe of the events model."""

from functools import partial

from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.files import check_writable, write_file
from quiparle.core.options import EVENTS_STEPS, check_within
from quiparle.core.threads import single_threaded_blas, thread_count
from quiparle.training import needing_pytorch
from quiparle.training.corpus import SOUNDS, load_corpus, read_manifest


def train_events(
    manifest: StrPath,
    output: StrPath,
    *,
    steps: int = EVENTS_STEPS,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """A model of speech, music, gender and band. Needs the `train` extra."""
    check_within("steps", steps, 20, 1_000_000)
    check_writable(output, overwrite, [manifest])
    threads, clips = thread_count(threads), read_manifest(manifest)
    with needing_pytorch("events"):
        from quiparle.training.events import network
    with single_threaded_blas():
        sounds = load_corpus(clips, SOUNDS, threads, partial(progress, "reading"))
        model = network.train(sounds, steps, threads, lambda done: progress("training", done, 1))
    write_file(output, model, overwrite=overwrite)

"""The public functions that train models. Each writes one file, which is checked before work starts."""

from functools import partial

from quiparle.errors import QuiparleError
from quiparle.formats.files import check_writable, write_file
from quiparle.options import (
    EVENTS_STEPS,
    WORLD_COMPONENTS,
    WORLD_RANK,
    Progress,
    StrPath,
    check_within,
    no_progress,
)
from quiparle.parallel import thread_count
from quiparle.pipeline import own_threads
from quiparle.training import corpus, world
from quiparle.training.manifest import SOUNDS, read_manifest


def train_world(
    manifest: StrPath,
    output: StrPath,
    *,
    components: int = WORLD_COMPONENTS,
    rank: int = WORLD_RANK,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """A `gmm` voice model, with `components` Gaussians for each gender in each band."""
    check_within("components", components, 2, 512)
    check_within("rank", rank, 2, 600)
    check_writable(output, overwrite, [manifest])
    threads = thread_count(threads)
    with own_threads():
        speech = corpus.load(read_manifest(manifest), ["speech"], threads, partial(progress, "reading"))
        progress("training", 0, 1)
        model = world.train(speech, components, rank, threads, lambda done: progress("training", done, 1))
    write_file(output, model, overwrite=overwrite)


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
    try:
        from quiparle.training import events
    except ImportError as error:
        raise QuiparleError(
            f"training events needs {error.name}; install quiparle with its `train` extra"
        ) from None
    with own_threads():
        sounds = corpus.load(clips, SOUNDS, threads, partial(progress, "reading"))
        model = events.train(sounds, steps, threads, lambda done: progress("training", done, 1))
    write_file(output, model, overwrite=overwrite)

"""Refitting the probabilities of names on a user's own recordings."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from quiparle import models
from quiparle.formats.files import check_writable, write_file
from quiparle.options import Progress, StrPath, no_progress
from quiparle.pipeline import Pipeline, own_threads
from quiparle.training import calibration


def train_calibration(
    recordings: Sequence[StrPath],
    output: StrPath,
    *,
    voice_model: StrPath | None = None,
    overwrite: bool = False,
    threads: int | None = None,
    progress: Progress = no_progress,
) -> None:
    """A calibration from recordings, or folders of them, each with an RTTM file whose labels are people."""
    files = calibration.labelled_recordings(recordings)
    check_writable(output, overwrite, [*files, *(file.with_suffix(".rttm") for file in files)])
    pipeline = Pipeline(voice_model=voice_model, threads=threads)
    start, events = pipeline.calibration, models.events_model(None, pipeline.threads)

    def announced() -> Iterator[Path]:
        for done, file in enumerate(files):
            progress("reading", done, len(files))
            yield file
        progress("fitting", 0, None)

    with own_threads():
        fitted = calibration.train(list(calibration.sessions_of(announced(), pipeline, events)), start)
    write_file(output, fitted.serialised(), overwrite=overwrite)

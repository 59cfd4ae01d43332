"""The keyword options that several public functions share."""

from typing import TypedDict

from quiparle.options import Progress, StrPath


class PipelineOptions(TypedDict, total=False):
    """Which models run, and how. Each is the command-line option of the same name."""

    method: str | None
    voice_model: StrPath | None
    events_model: StrPath | None
    calibration: StrPath | None
    keep_music: bool
    threads: int | None
    progress: Progress

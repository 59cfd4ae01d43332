"""Enrolling and managing voices."""

from quiparle.options import StrPath
from quiparle.pipeline import Pipeline
from quiparle.tracking.gallery import Gallery


def enrolled(library: StrPath | None, pipeline: Pipeline) -> Gallery | None:
    """The library's named people, as the pipeline's voice model hears them. None if there are none."""
    return None

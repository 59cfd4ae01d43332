"""What the local page shows of an indexed recording."""

from bisect import bisect_left, bisect_right
from typing import Any

from quiparle.api import archive
from quiparle.formats.times import Span
from quiparle.formats.view import view_data
from quiparle.options import StrPath


def _stretches(passages: list[Span], turns: list[Span]) -> list[Span]:
    """One person's passages, each grown to the edges of its turns unless another passage lies between.

    turns      [---------------------]
    passages      [-----]   [-----]
    stretches  [--------]   [--------]
    """
    starts, ends = [start for start, _ in turns], [end for _, end in turns]
    found = []
    for index, (start, end) in enumerate(passages):
        first, last = bisect_right(ends, start), bisect_left(starts, end) - 1
        if first <= last:
            if index == 0 or passages[index - 1][1] <= starts[first]:
                start = min(start, starts[first])
            if index + 1 == len(passages) or passages[index + 1][0] >= ends[last]:
                end = max(end, ends[last])
        found.append((start, end))
    return found


def recording_view(which: int, *, library: StrPath | None = None) -> dict[str, Any]:
    """The data of the recording view, with the file's `path`.

    Each passage has the `stretch` of time that goes with it when it is given to somebody else.
    """
    view = view_data(archive.export(which, library=library))
    by_lane: dict[int, list[dict[str, Any]]] = {}
    for passage in view["passages"]:
        by_lane.setdefault(passage["lane"], []).append(passage)
    for lane, own in by_lane.items():
        stretches = _stretches([(one["start"], one["end"]) for one in own], view["lanes"][lane]["spans"])
        for passage, stretch in zip(own, stretches, strict=True):
            passage["stretch"] = stretch
    return view | {"path": archive.recording(which, library=library).path}

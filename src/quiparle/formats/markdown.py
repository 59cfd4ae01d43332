"""Markdown: a paragraph for each passage, under the recording's name."""

import re

from quiparle.formats.labels import one_line
from quiparle.formats.passages import passages, passages_and_events
from quiparle.formats.times import clock
from quiparle.result import Result

# Users' text never starts a line, so only inline markup matters: CommonMark's, and GitHub's additions.
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#$]")


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text).strip())


def render(result: Result) -> str:
    if result.words:
        body = [f"**{_plain(p.label)}** ({clock(p.start)}): {_plain(p.text)}" for p in passages(result)]
    else:
        body = [
            f"**{_plain(p.label)}** ({clock(p.start)} - {clock(p.end)})" for p in passages_and_events(result)
        ]
    return "".join(f"{paragraph}\n\n" for paragraph in [f"# {_plain(result.recording.name)}", *body])

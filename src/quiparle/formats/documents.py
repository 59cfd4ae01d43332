"""Transcripts for people to read: plain text, Markdown, and labels beside the sound in Audacity."""

import re

from quiparle.core.result import Result
from quiparle.core.text import one_line
from quiparle.core.timeline import clock
from quiparle.formats.passages import passages, passages_and_events


def render_txt(result: Result) -> str:
    """Plain text: a paragraph for each passage."""
    if result.words:
        return "\n".join(f"[{clock(p.start)}] {one_line(p.label)}: {p.text}\n" for p in passages(result))
    return "".join(
        f"[{clock(p.start)} - {clock(p.end)}] {one_line(p.label)}\n" for p in passages_and_events(result)
    )


# Users' text never starts a line, so only inline markup matters: CommonMark's, and GitHub's additions.
_MARKUP = re.compile(r"[\\`*_\[\]<>&~|#$]")


def _plain(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", one_line(text).strip())


def render_md(result: Result) -> str:
    """Markdown: a paragraph for each passage, under the recording's name."""
    if result.words:
        body = [f"**{_plain(p.label)}** ({clock(p.start)}): {_plain(p.text)}" for p in passages(result)]
    else:
        body = [
            f"**{_plain(p.label)}** ({clock(p.start)} - {clock(p.end)})" for p in passages_and_events(result)
        ]
    return "".join(f"{paragraph}\n\n" for paragraph in [f"# {_plain(result.recording.name)}", *body])


def render_audacity(result: Result) -> str:
    """Audacity's labels: start, end and text, separated by tabs."""
    return "".join(
        f"{p.start:.3f}\t{p.end:.3f}\t{one_line(p.label)}{': ' if p.words else ''}{p.text}\n"
        for p in passages_and_events(result)
    )

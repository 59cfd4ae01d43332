"""WebVTT subtitles, with the speaker in a voice tag."""

from html import escape

from quiparle.formats.cues import cues
from quiparle.formats.labels import one_line
from quiparle.result import Result


def render(result: Result) -> str:
    blocks = ["WEBVTT\n"]
    for cue in cues(result, named=False):
        voice, text = (escape(part, quote=False) for part in (one_line(cue.label), "\n".join(cue.lines)))
        blocks.append(f"{cue.timing('.')}\n<v {voice}>{text}</v>\n")
    return "\n".join(blocks)

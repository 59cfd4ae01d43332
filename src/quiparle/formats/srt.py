"""SubRip subtitles."""

import re

from quiparle.formats.cues import cues
from quiparle.result import Result

# SubRip has no escapes. An invisible word joiner keeps players from seeing a tag, a style or a timing.
_MARKUP = re.compile(r"<(?=\s*[/A-Za-z])|\{(?=\\|\w:)|\\(?=[A-Za-z])|--(?=>)")


def render(result: Result) -> str:
    blocks = []
    for number, cue in enumerate(cues(result, named=True), 1):
        text = _MARKUP.sub("\\g<0>\u2060", "\n".join(cue.lines))
        blocks.append(f"{number}\n{cue.timing(',')}\n{text}\n\n")
    return "".join(blocks)

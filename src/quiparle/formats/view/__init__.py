"""The recording view, which the HTML report and the served page share: its data, and its page."""

import base64
import hashlib
import html
import json
import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

from quiparle.core import StrPath
from quiparle.core.errors import log
from quiparle.core.result import Result, extent, heard, labels
from quiparle.core.text import one_line
from quiparle.core.timeline import Span, length, union
from quiparle.formats.passages import Passage, kinds_to_show, passages, separator

FOLDER = Path(__file__).parent
ASSETS = [
    FOLDER / name
    for name in (
        "base.css",
        "recording.css",
        "dom.js",
        "player.js",
        "lanes.js",
        "transcript.js",
        "recording.js",
    )
]


def _lane(label: str, kind: str, spans: list[Span]) -> dict[str, Any]:
    rounded = [[round(start, 3), round(end, 3)] for start, end in spans]
    return {"label": one_line(label), "kind": kind, "seconds": round(length(spans), 3), "spans": rounded}


def _words(passage: Passage) -> list[tuple[float, str]]:
    """Each word's start, and its text with the space that follows it."""
    texts = [word.text for word in passage.words]
    spaced = [left + separator(left, right) for left, right in pairwise(texts)] + texts[-1:]
    return [(round(word.start, 3), one_line(text)) for word, text in zip(passage.words, spaced, strict=True)]


def view_data(result: Result) -> dict[str, Any]:
    """What `recording.js` shows: a lane for each person and for music, and passages that point at lanes."""
    label = labels(result)
    spans: dict[str, list[Span]] = {name: [] for name in label.values()}
    for turn in result.turns:
        spans[label[turn.speaker]].append((turn.start, turn.end))
    ids = {name: speaker for speaker, name in reversed(label.items())}
    lanes = [{**_lane(name, "speaker", union(own)), "speaker": ids[name]} for name, own in spans.items()]
    lanes += [_lane(kind.capitalize(), kind, heard(result, kind)) for kind in kinds_to_show(result)]
    number = {name: index for index, name in enumerate(spans)}
    return {
        "name": one_line(result.recording.name),
        "duration": round(extent(result), 3),
        "lanes": lanes,
        "passages": [
            {"start": one.start, "end": one.end, "lane": number[one.label], "words": _words(one)}
            for one in passages(result)
        ],
    }


def _joined(assets: Sequence[Path], suffix: str) -> tuple[str, str]:
    """The files of one kind as one text, and its hash. Modules that are joined need no imports."""
    texts = (asset.read_text("utf-8") for asset in assets if asset.suffix == suffix)
    text = re.sub(r"(?m)^import [^;]*;\n", "", "\n".join(texts))
    return text, f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def page(title: str, assets: Sequence[Path], allowed: str, data: Mapping[str, object]) -> str:
    """The view and more `assets` in one document, with each item of `data` as JSON under its id.

    Its Content Security Policy lets only its own script and style run, and load only what is `allowed`.
    """
    style, style_hash = _joined([*ASSETS, *assets], ".css")
    script, script_hash = _joined([*ASSETS, *assets], ".js")
    policy = (
        f"default-src 'none'; script-src {script_hash}; style-src {style_hash}; img-src data:; "
        f"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'; {allowed}"
    )
    blocks = ""
    for name, value in data.items():
        # Without "<", no text can close the element.
        inert = json.dumps(value, ensure_ascii=False, separators=(",", ":")).replace("<", "\\u003c")
        blocks += f'<script type="application/json" id="{name}">{inert}</script>\n'
    template = (FOLDER / "page.html").read_text("utf-8")
    title = html.escape(one_line(title))
    return template.format(title=title, policy=policy, style=style, script=script, data=blocks)


MAX_SOUND_HOURS = 8  # about 115 MB


def _sound(result: Result, audio: StrPath, stream: int | None) -> str | None:
    from quiparle.audio.decode import open_audio
    from quiparle.audio.encode import encode

    if audio == "-" or not Path(audio).is_file():
        cause = "its recording cannot be read again"
    elif result.recording.duration > MAX_SOUND_HOURS * 3600:
        cause = f"it is longer than {MAX_SOUND_HOURS} hours"
    else:
        with open_audio(audio, stream=stream) as source:
            return base64.b64encode(encode(source.blocks(), "webm")).decode()
    name = one_line(result.recording.name)
    log.warning(f"the report of {name} holds no sound, because {cause}; the page will ask for the file")
    return None


def render_html(result: Result, audio: StrPath | None, stream: int | None) -> str:
    """The recording view as one HTML file, with the sound inside."""
    data = {"recording": view_data(result), "sound": audio and _sound(result, audio, stream)}
    return page(result.recording.name, [FOLDER / "report.js"], "media-src blob:", data)

"""The recording view as one HTML file, with the sound inside."""

import base64
import logging
from pathlib import Path

from quiparle.audio.decode import open_audio
from quiparle.audio.encode import encode
from quiparle.formats.files import StrPath
from quiparle.formats.labels import one_line
from quiparle.formats.view import FOLDER, page, view_data
from quiparle.result import Result

MAX_SOUND_HOURS = 8  # about 115 MB

log = logging.getLogger("quiparle")


def _sound(result: Result, audio: StrPath, stream: int | None) -> str | None:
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


def render(result: Result, audio: StrPath | None, stream: int | None) -> str:
    data = {"recording": view_data(result), "sound": audio and _sound(result, audio, stream)}
    return page(result.recording.name, [FOLDER / "report.js"], "media-src blob:", data)

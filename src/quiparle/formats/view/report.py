"""The recording view as one HTML file, with the sound inside."""

import base64
import io
import logging
from pathlib import Path

from quiparle.formats.files import StrPath
from quiparle.formats.labels import one_line
from quiparle.formats.view import FOLDER, page, view_data
from quiparle.result import Result

MAX_SOUND_HOURS = 8  # about 110 MB, which browsers still open in a few seconds

log = logging.getLogger("quiparle")


def _opus(audio: StrPath, stream: int | None) -> bytes:
    import av

    from quiparle.audio import SAMPLE_RATE
    from quiparle.audio.channels import mono_frame
    from quiparle.audio.decode import open_audio

    file = io.BytesIO()
    with open_audio(audio, stream=stream) as source, av.open(file, "w", format="webm") as container:
        options = {"compression_level": "3", "frame_duration": "60"}
        track = container.add_stream("libopus", SAMPLE_RATE, options, layout="mono")
        track.bit_rate = 24_000
        container.start_encoding()
        for block in source.blocks():
            container.mux(track.encode(mono_frame(block.clip(-1, 1), SAMPLE_RATE)))
        container.mux(track.encode(None))
    return file.getvalue()


def _sound(result: Result, audio: StrPath, stream: int | None) -> str | None:
    if audio == "-" or not Path(audio).is_file():
        cause = "its recording cannot be read again"
    elif result.recording.duration > MAX_SOUND_HOURS * 3600:
        cause = f"it is longer than {MAX_SOUND_HOURS} hours"
    else:
        return base64.b64encode(_opus(audio, stream)).decode()
    name = one_line(result.recording.name)
    log.warning(f"the report of {name} holds no sound, because {cause}; the page will ask for the file")
    return None


def render(result: Result, audio: StrPath | None, stream: int | None) -> str:
    data = {"recording": view_data(result), "sound": audio and _sound(result, audio, stream)}
    return page(result.recording.name, [FOLDER / "report.js"], "media-src blob:", data).text

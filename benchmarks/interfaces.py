"""Time `diarize` through the command line and Python, changing one thing at a time about its input."""

import argparse
import sys
import tempfile
from collections.abc import Callable
from fractions import Fraction
from functools import cache
from pathlib import Path

import av
import numpy as np
from corpus import AUDIO_SUFFIXES, write_wav
from splicing import joined_audio
from tables import machine, markdown
from timing import run

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.mixing import mono_frame
from quiparle.core.arrays import Floats

MINUTES = 5
WITHOUT_BF16 = ["/usr/bin/env", "QUIPARLE_BF16=0"]
CODECS = {"mp3": ("libmp3lame", 44_100), "opus": ("libopus", 48_000), "mp4": ("aac", 48_000)}
IN_PYTHON = """
import pathlib, sys, time, quiparle
model, output, warm_up, *files = sys.argv[1:]
quiparle.diarize(warm_up, voice_model=model)
start = time.perf_counter()
counts = [len(quiparle.diarize(file, voice_model=model).speakers) for file in files]
pathlib.Path(output).write_text(f"{time.perf_counter() - start} {max(counts)}")
"""


class Inputs:
    """Recordings spliced from a folder with a file or a subfolder of speech for each person."""

    def __init__(self, folder: Path, scratch: Path) -> None:
        people = (sorted(one.rglob("*")) or [one] for one in sorted(folder.iterdir()))
        found = ([file for file in files if file.suffix in AUDIO_SUFFIXES] for files in people)
        self._people, self._scratch = [files for files in found if files], scratch
        self.wav = cache(self._wav)

    def _talk(self, people: int, seconds: int) -> Floats:
        """People take turns of 3 to 12 s. Whoever runs out of speech starts again."""
        if people > len(self._people):
            sys.exit(f"error: {people} people are needed, and the folder has {len(self._people)}")
        voices = [joined_audio(files, seconds) for files in self._people[:people]]
        random, used, turns = np.random.default_rng(0), [0] * people, []
        while sum(used) < seconds * SAMPLE_RATE:
            person, length = len(turns) % people, int(random.uniform(3, 12) * SAMPLE_RATE)
            turns.append(voices[person].take(np.arange(length) + used[person], mode="wrap"))
            used[person] += length
        return np.concatenate(turns)[: seconds * SAMPLE_RATE]

    def _wav(self, seconds: int = 60 * MINUTES, people: int = 4, times: int = 1) -> Path:
        return write_wav(
            self._scratch / f"{seconds}-{people}-{times}.wav", self._talk(people, seconds), times
        )

    def compressed(self, suffix: str) -> Path:
        """In stereo at a usual rate; the MP4 has pictures too."""
        path, (codec, rate) = self._scratch / f"talk.{suffix}", CODECS[suffix]
        with av.open(path, "w") as file:
            sound = file.add_stream(codec, rate, layout="stereo")
            if suffix == "mp4":
                video = file.add_stream("mpeg4", 2, width=640, height=360)
                for number in range(2 * 60 * MINUTES):
                    noise = np.random.default_rng(number).integers(0, 40, (360, 640, 3), np.uint8)
                    picture = av.VideoFrame.from_ndarray(noise)
                    picture.pts, picture.time_base = number, Fraction(1, 2)
                    file.mux(video.encode(picture))
            frame = mono_frame(self._talk(4, 60 * MINUTES), SAMPLE_RATE)
            frame.pts = 0
            file.mux([*sound.encode(frame), *sound.encode(None)])
        return path

    def clips(self, count: int) -> list[Path]:
        links = [self._scratch / f"clip{number}.wav" for number in range(count)]
        for link in links:
            link.hardlink_to(self.wav(10, 2))
        return links


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a file or subfolder for each of 100 people or more")
    parser.add_argument("--voice-model", action="append", help="repeatable (default: campplus and compact)")
    parser.add_argument("--only", default="", metavar="TEXT", help="the rows whose name has this text")
    arguments = parser.parse_args()
    table: dict[str, dict[str, str]] = {}
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        inputs = Inputs(arguments.folder, scratch)
        rows: dict[str, Callable[[], list[Path]]] = {
            "5 s": lambda: [inputs.wav(5, 1)],
            "5 min, WAV, 4 people": lambda: [inputs.wav()],
            "5 min, without bf16": lambda: [inputs.wav()],
            "5 min, MP3": lambda: [inputs.compressed("mp3")],
            "5 min, Opus": lambda: [inputs.compressed("opus")],
            "5 min, video": lambda: [inputs.compressed("mp4")],
            "5 min, 1 person": lambda: [inputs.wav(people=1)],
            "30 min, 100 people": lambda: [inputs.wav(1800, 100)],
            "10 h, 100 people": lambda: [inputs.wav(1800, 100, 20)],
            "1,000 files of 10 s": lambda: inputs.clips(1000),
        }
        for name in (name for name in rows if arguments.only in name):
            files, cells, short = rows[name](), table.setdefault(name, {}), inputs.wav(5, 1)
            python = [*(WITHOUT_BF16 if "bf16" in name else []), sys.executable]
            for model in arguments.voice_model or ["campplus", "compact"]:
                words = ["diarize", "--voice-model", model, "--format", "rttm"]
                run([*python, "-c", IN_PYTHON, model, scratch / "warm", short, *files])
                seconds, speakers = (scratch / "warm").read_text().split()
                cost = run([*python, "-m", "quiparle", *words, *files])
                cells[f"{Path(model).stem}: command, s"] = f"{cost.seconds:.2f}"
                cells[f"{Path(model).stem}: Python, s"] = f"{float(seconds):.2f}"
                cells[f"{Path(model).stem}: MB"] = f"{cost.megabytes:.0f}"
                cells[f"{Path(model).stem}: speakers"] = speakers
            print(name, cells, file=sys.stderr)
    print(f"{markdown(table)}\n\n{machine()}. Python's time is that of the calls, with the models loaded.")


if __name__ == "__main__":
    main()

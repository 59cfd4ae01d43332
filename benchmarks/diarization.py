"""Measure quiparle and senko on a folder of audio files with RTTM references, and print one table."""

import argparse
import os
import sys
import tempfile
from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import product
from pathlib import Path
from statistics import median

from corpus import recordings, splice, write_wav
from tables import errors, machine, markdown
from timing import Cost, RunError, add_peer_option, peer_python, quiparle, run

from quiparle import formats
from quiparle.audio.decode import read_audio
from quiparle.core.errors import QuiparleError
from quiparle.scoring import DiarizationScore, Report, score_diarization

SENKO = "--no-binary", "senko", "senko==0.2.2"  # its wheel crashes on a CPU without AVX-512
OPTIONS = {
    "campplus": ["--method", "neural"],
    "compact": ["--method", "neural"],
    "gmm": ["--method", "neural"],
    "bic-fast": ["--method", "bic-fast"],
    "bic-keep-music": ["--method", "bic", "--keep-music"],
    "bic": ["--method", "bic"],
}
ROWS = ["senko", *OPTIONS]
PARTS = ["speed", "accuracy", "steadiness", "scale", "latency"]
CLIP_SECONDS = 30
SCALE = 10
LATENCY_RUNS = 5
TRIMS = 1.3, 3.05, 6.7

Cells = dict[str, str]


@dataclass(frozen=True)
class Outcome:
    cost: Cost
    report: Report[DiarizationScore]
    results: Path


class Benchmark:
    """Each part is a method that gives the cells of one row. Inputs are made when first needed."""

    def __init__(self, arguments: argparse.Namespace, scratch: Path) -> None:
        self._arguments, self._scratch = arguments, scratch
        self._files = recordings(arguments.folder)
        self._seconds: float = 60 * arguments.minutes
        self._long_wav = cache(self._make_long_wav)
        self._on_long_wav = cache(self._run_on_long_wav)
        self._on_files = cache(lambda row: self._diarize(row, self._files))
        self._senko_seconds: float | None = None
        self.notes: list[str] = []

    def speed(self, row: str) -> Cells:
        cost = self._on_long_wav(row, 1).cost
        cells = {"× real time": f"{self._seconds / cost.seconds:.0f}"}
        if row == "senko":
            self._senko_seconds = cost.seconds
        if self._senko_seconds:
            cells["× senko"] = f"{self._senko_seconds / cost.seconds:.1f}"
        return cells | {"peak MB": f"{cost.megabytes:.0f}"}

    def accuracy(self, row: str) -> Cells:
        return errors(self._on_files(row).report.total)

    def steadiness(self, row: str) -> Cells:
        """The DER of each recording without its first seconds, against the result for all of it."""
        folder, trimmed = Path(tempfile.mkdtemp(dir=self._scratch)), []
        for file, trim in product(self._files, TRIMS):
            [whole] = formats.read(self._on_files(row).results / f"{file.stem}.rttm")
            path = write_wav(folder / f"{file.stem}-{trim * 1000:.0f}.wav", read_audio(file, start=trim))
            turns = (
                replace(t, start=max(0, t.start - trim), end=t.end - trim)
                for t in whole.turns
                if t.end > trim
            )
            recording = replace(whole.recording, name=path.stem)
            formats.write(replace(whole, recording=recording, turns=tuple(turns)), path.with_suffix(".rttm"))
            trimmed.append(path)
        return {"unsteadiness": _percent(self._diarize(row, trimmed).report.total)}

    def scale(self, row: str) -> Cells:
        if row == "senko":
            return {}
        once, repeated = self._on_long_wav(row, 1), self._on_long_wav(row, SCALE)
        short, long = once.report.total, repeated.report.total
        found = f"{short.hypothesis_speakers} → {long.hypothesis_speakers}"
        return {
            f"{SCALE}× audio: time": f"{repeated.cost.seconds / once.cost.seconds:.1f}×",
            f"{SCALE}×: peak MB": f"{once.cost.megabytes:.0f} → {repeated.cost.megabytes:.0f}",
            f"{SCALE}×: DER": f"{_percent(short)} → {_percent(long)}",
            f"{SCALE}×: speakers": f"{found} of {long.reference_speakers}",
        }

    def latency(self, row: str) -> Cells:
        if row == "senko":
            return {}
        clip = [*self._command(row), self._clip]
        commands: dict[str, list[object]] = {"--help": ["--help"], f"{CLIP_SECONDS} s clip": clip}
        return {
            f"{name}, s": f"{median(quiparle(*words).seconds for _ in range(LATENCY_RUNS)):.2f}"
            for name, words in commands.items()
        }

    @cached_property
    def _clip(self) -> Path:
        return splice(self._files, CLIP_SECONDS, self._scratch / "clip.wav")

    def _make_long_wav(self, times: int) -> Path:
        return splice(self._files, self._seconds, self._scratch / f"long{times}.wav", times)

    def _run_on_long_wav(self, row: str, times: int) -> Outcome:
        return self._diarize(row, [self._long_wav(times)])

    def _command(self, row: str) -> list[object]:
        voice = self._arguments.voice_model if row == "campplus" else "gmm" if row == "gmm" else "compact"
        threads = ["--threads", self._arguments.threads] if self._arguments.threads else []
        return ["diarize", *OPTIONS[row], "--voice-model", voice, *threads, "--anonymous", "--format", "rttm"]

    def _diarize(self, row: str, files: list[Path]) -> Outcome:
        output = Path(tempfile.mkdtemp(dir=self._scratch))
        references = [file.with_suffix(".rttm") for file in files]
        if row == "senko":
            cost = self._senko(files, output)
            reports = {kind: score_diarization(references, output / kind) for kind in ("raw", "merged")}
            best = min(reports, key=lambda kind: reports[kind].total.der)
            if files is self._files:
                both = " and ".join(f"{_percent(r.total)} on its {kind} turns" for kind, r in reports.items())
                self.notes.append(f"senko's DER is {both}; the table has the better.")
            return Outcome(cost, reports[best], output / best)
        quiparle(*self._command(row), self._clip)  # a first run downloads and compiles the models
        cost = quiparle(*self._command(row), "--output-dir", output, *files)
        return Outcome(cost, score_diarization(references, output), output)

    def _senko(self, files: list[Path], output: Path) -> Cost:
        """The time is that of its `diarize` calls, once warm. It reads nothing but 16 kHz WAV."""
        python = peer_python(self._arguments.peer_env, *SENKO)
        wavs = [write_wav(output / f"{file.stem}.wav", read_audio(file)) for file in files]
        cost = run([python, Path(__file__).with_name("run_senko.py"), output, self._clip, *wavs])
        return replace(cost, seconds=float((output / "seconds").read_text(encoding="utf-8")))


def _percent(score: DiarizationScore) -> str:
    return f"{100 * score.der:.1f}"


def _some_of(choices: Collection[str]) -> Callable[[str], list[str]]:
    def parse(text: str) -> list[str]:
        if not set(text.split(",")) <= set(choices):
            raise argparse.ArgumentTypeError(f"give some of {','.join(choices)}")
        return [choice for choice in choices if choice in text.split(",")]

    return parse


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="NAME.rttm, and optionally NAME.uem, beside each audio file")
    add("--only", type=_some_of(ROWS), default=ROWS, metavar="ROWS", help=f"default: {','.join(ROWS)}")
    add(
        "--parts",
        type=_some_of(PARTS),
        default=PARTS[:2],
        help=f"of {','.join(PARTS)} (default: the first two)",
    )
    add(
        "--voice-model",
        default=os.environ.get("QUIPARLE_VOICE_MODEL") or "campplus",
        metavar="PATH",
        help="the CAM++ file of the row campplus (default: QUIPARLE_VOICE_MODEL, else the downloaded one)",
    )
    add("--threads", type=int, metavar="N", help="for quiparle; senko takes every core")
    add("--minutes", type=float, default=60, help="the length of the timed recording (default: 60)")
    add_peer_option(parser, "senko")
    arguments = parser.parse_args()
    if arguments.voice_model in ("compact", "gmm"):
        parser.error("the row campplus needs a CAM++ file; unset QUIPARLE_VOICE_MODEL")
    if arguments.minutes <= 0:
        parser.error("--minutes must be positive")
    return arguments


def main() -> int:
    arguments, status = _parse(), 0
    table: dict[str, Cells] = defaultdict(dict)
    with tempfile.TemporaryDirectory() as scratch:
        benchmark = Benchmark(arguments, Path(scratch))
        for part in arguments.parts:
            for row in arguments.only:
                try:
                    cells = getattr(benchmark, part)(row)
                except RunError as error:
                    print(f"error: {row}, {part}: {error}", file=sys.stderr)
                    status = 1
                else:
                    table[row] |= cells
                    print(f"{row}, {part}: {cells}", file=sys.stderr)
    if table:
        print(markdown(table))
        print(
            f"\n{machine()}. Speed and memory are for {arguments.minutes:g} minutes of WAV.", *benchmark.notes
        )
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (QuiparleError, OSError) as failure:
        sys.exit(f"error: {failure}")

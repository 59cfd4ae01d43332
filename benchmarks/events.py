"""Measure speech, music, gender and band on a folder of recordings with references, and on music alone."""

import argparse
import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
from corpus import AUDIO_SUFFIXES, recordings
from tables import machine, markdown

from quiparle.api.analysis import events
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.core.arrays import Floats
from quiparle.core.errors import QuiparleError, UsageError
from quiparle.core.options import METHODS
from quiparle.core.result import Result
from quiparle.scoring import EventScore, score_events

EXCERPT = 30
"""Seconds of each recording that are put over music."""

RATIOS = (10, 5, 0, -5)

Cells = dict[str, str]
Options = dict[str, Any]


def _percent(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.1f}"


def referenced(files: list[Path], options: Options) -> Cells:
    tables = [file.with_suffix(".events.tsv") for file in files]
    references = tables if all(map(Path.exists, tables)) else [file.with_suffix(".rttm") for file in files]
    total = score_events(references, [events(file, **options) for file in files]).total
    return {
        "speech F1": _percent(total.speech_f1),
        "music F1": _percent(total.music_f1 if total.music else None),
        "false music, s": f"{total.music_found - total.music_right:.0f}",
        "music in turns": _percent(total.music_given_to_speakers),
        "speech lost": _percent(total.speech_lost_to_music),
        "gender": _percent(total.gender_accuracy),
        "band": _percent(total.band_accuracy),
    }


def music_alone(pieces: list[Floats], options: Options) -> Cells:
    """All the pieces as one recording."""
    result = events(np.concatenate(pieces), sample_rate=SAMPLE_RATE, **options)

    def share(kind: str) -> str:
        seconds = sum(event.end - event.start for event in result.events if event.kind == kind)
        return _percent(seconds / result.recording.duration)

    return {
        "minutes": f"{result.recording.duration / 60:.0f}",
        "called music": share("music"),
        "in turns": share("speech"),
        "speakers": str(len(result.speakers)),
    }


def _middle(samples: Floats) -> Floats:
    """An excerpt at a standard power."""
    excerpt = samples[max(len(samples) - EXCERPT * SAMPLE_RATE, 0) // 2 :][: EXCERPT * SAMPLE_RATE]
    return excerpt * np.float32(0.03 / (excerpt.std() + 1e-9))


def over_beds(files: list[Path], pieces: list[Floats], options: Options) -> Cells:
    """Of the speech that is found in each excerpt as it is, the share that music makes us miss."""

    def heard(samples: Floats, file: Path) -> Result:
        result = events(samples, sample_rate=SAMPLE_RATE, **options)
        return replace(result, recording=replace(result.recording, name=file.stem))

    def scores() -> Iterator[list[EventScore]]:
        for file, piece in zip(files, cycle(pieces)):
            speech = _middle(read_audio(file))
            clean, bed = heard(speech, file), np.resize(_middle(piece), len(speech))
            mixes = (heard(speech + bed * 10 ** (-ratio / 20), file) for ratio in RATIOS)
            yield [score_events(clean, mix).total for mix in mixes]

    totals = map(EventScore.total, zip(*scores(), strict=True))
    return {
        f"lost at {ratio} dB": _percent(1 - total.speech_recall if total.speech else None)
        for ratio, total in zip(RATIOS, totals, strict=True)
    }


def _pieces(folder: Path) -> list[Floats]:
    paths = [path for path in sorted(folder.iterdir()) if path.suffix.lower() in AUDIO_SUFFIXES]
    if not paths:
        raise UsageError(f"{folder} has no audio file")
    return [read_audio(path) for path in paths]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="NAME.rttm, and optionally NAME.events.tsv, beside each audio file")
    add("--music", type=Path, action="append", default=[], metavar="DIR", help="music alone; repeatable")
    add("--method", choices=METHODS, action="append", help="repeatable (default: neural and bic)")
    add("--voice-model", default="compact", metavar="NAME|PATH", help="default: %(default)s")
    add("--events-model", metavar="PATH", help="default: the bundled one")
    add("--threads", type=int, metavar="N")
    arguments = parser.parse_args()
    common = {name: getattr(arguments, name) for name in ("voice_model", "events_model", "threads")}
    methods = {method: common | {"method": method} for method in arguments.method or ["neural", "bic"]}
    files = recordings(arguments.folder)
    print(markdown({method: referenced(files, options) for method, options in methods.items()}), end="\n\n")
    rows: dict[str, Cells] = {}
    for folder in arguments.music:
        pieces = _pieces(folder)
        for method, options in methods.items():
            rows[f"{folder.name}, {method}"] = music_alone(pieces, options) | over_beds(
                files, pieces, options
            )
    if rows:
        print(markdown(rows), end="\n\n")
    print(f"{machine()}. Shares are in percent.")


if __name__ == "__main__":
    try:
        main()
    except (QuiparleError, OSError) as failure:
        sys.exit(f"error: {failure}")

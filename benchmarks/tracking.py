"""Measure how well enrolled people are found, and how fast. Prints a table for each part."""

import argparse
import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from corpus import AUDIO_SUFFIXES, recordings
from splicing import CAST, telephone_messages
from tables import machine, markdown
from timing import RunError
from tracking_bench import Bench
from tracking_speed import speeds

from quiparle.audio.decode import read_audio
from quiparle.classic.amiral.strategies import PAPER_WEIGHTS
from quiparle.core.arrays import Floats
from quiparle.core.errors import QuiparleError
from quiparle.core.files import write_file
from quiparle.core.options import BLOCK_SCORERS, METHODS, STRATEGIES, THRESHOLD
from quiparle.core.result import Result
from quiparle.scoring import TrackingScore, draw_det, score_diarization, score_tracking
from quiparle.speakers.naming.calibration import probabilities

MODELS = ["campplus", "compact", "gmm"]
PARTS = ["strategies", "der", "paper", "strangers", "speed"]
SIZES = [1, 58, 5000]
TAIL = 0.05
DRAWS = 20
THRESHOLDS = [0.001, 0.01, 0.05, 0.2, 0.4, 0.6, 0.8, 0.9, 0.97, 0.99, 0.999, 0.9999]

Table = dict[str, dict[str, str]]


def clips(folder: Path) -> dict[str, Floats]:
    files = sorted(file for file in folder.rglob("*") if file.suffix.lower() in AUDIO_SUFFIXES)
    return {file.stem: read_audio(file) for file in files}


def scored(files: Sequence[Path], results: Iterable[Result], people: Iterable[str]) -> TrackingScore:
    references = [file.with_suffix(".rttm") for file in files]
    return score_tracking(references, list(results), enrolled=people).total


def right_and_wrong(score: TrackingScore) -> str:
    return f"{100 * (score.right or 0):.1f} / {100 * (score.wrong or 0):.1f}"


def layered(results: Sequence[Result]) -> Result:
    """One result for each of THRESHOLDS, as one in which a turn has the highest threshold that it passed."""
    speakers, turns = [], []
    for threshold, result in zip(THRESHOLDS, results, strict=True):
        speakers += [replace(s, id=f"{s.id}@{threshold}", confidence=threshold) for s in result.speakers]
        turns += [replace(turn, speaker=f"{turn.speaker}@{threshold}") for turn in result.turns]
    return replace(results[0], speakers=tuple(speakers), turns=tuple(turns))


def strategies(benches: Sequence[Bench], files: Sequence[Path], det: Path | None) -> Table:
    table: Table = {}
    curves = {}
    for bench in benches:
        names = bench.gallery.names
        for strategy in STRATEGIES:
            swept = [bench.track(file, strategy, THRESHOLDS) for file in files]
            default = scored(files, (results[THRESHOLDS.index(THRESHOLD)] for results in swept), names)
            whole = scored(files, map(layered, swept), names)
            curves[row := f"{bench.name}, {strategy}"] = whole.det()
            table[row] = {
                "right / wrong": right_and_wrong(default),
                "miss": f"{100 * (default.miss_rate or 0):.1f}",
                "false alarm": f"{100 * (default.false_alarm_rate or 0):.3f}",
                "EER": f"{100 * (whole.eer or 0):.1f}",
                "Cllr": f"{whole.cllr:.2f}",
            }
        published = [bench.track(file, "clusters", purity=0.1)[0] for file in files]
        cells = {"right / wrong": right_and_wrong(scored(files, published, names))}
        table[f"{bench.name}, clusters --purity 0.1"] = cells
    if det:
        write_file(det, draw_det(curves, det.suffix[1:]), overwrite=True)
    return table


def der(benches: Sequence[Bench], files: Sequence[Path]) -> Table:
    references = [file.with_suffix(".rttm") for file in files]
    return {
        f"{bench.name}, {method}": {
            column: f"{100 * score_diarization(references, results).total.der:.1f}"
            for column, named in (("anonymous", False), ("enrolled", True))
            for results in [[bench.diarize(file, method, named=named) for file in files]]
        }
        for bench in benches
        for method in METHODS[:2]
    }


def paper(librispeech: Path, scratch: Path, threads: int | None) -> Table:
    speech, casts = telephone_messages(librispeech, scratch)
    bench, files = Bench("gmm", speech, threads), list(casts)
    settings: dict[str, dict[str, Any]] = {
        "hmm": {},
        "hmm --threshold 0.01": {"thresholds": [0.01]},
        "hmm --weights paper": {"weights": PAPER_WEIGHTS},
        "swgm": {},
        "segments": {},
        "segments --fusion pruned": {"fusion": "pruned"},
        "clusters": {},
    }
    fusions = [*([one] for one in BLOCK_SCORERS[1:]), *([BLOCK_SCORERS[0], one] for one in BLOCK_SCORERS[1:])]
    for fusion in *fusions, BLOCK_SCORERS:
        settings[f"hmm {' + '.join(fusion)}"] = {"recognisers": fusion}
    table: Table = {row: {} for row in settings}
    for row, options in settings.items():
        strategy = row.split()[0]
        results = [bench.track(file, strategy, among=cast, **options)[0] for file, cast in casts.items()]
        table[row][f"its {CAST} enrolled"] = right_and_wrong(scored(files, results, speech))
        results = [bench.track(file, strategy, **options)[0] for file in files]
        table[row][f"all {len(speech)}"] = right_and_wrong(scored(files, results, speech))
    return table


def rivals(ratios: Floats, count: int, tail: float, random: np.random.Generator) -> Floats:
    """`count` of one voice's log ratios to other people. Beyond those measured, the top ones are drawn
    from an exponential tail, which is heavier than a Gaussian's."""
    if count <= len(ratios):
        return random.choice(ratios, count, replace=False)
    drawn, top = random.choice(ratios, count), np.quantile(ratios, 1 - TAIL)
    return np.where(drawn > top, top + random.exponential(tail, count), drawn)


def strangers(benches: Sequence[Bench], files: Sequence[Path], crowd: Path) -> Table:
    table: Table = {}
    others, random = clips(crowd), np.random.default_rng(0)
    for bench in benches:
        known = np.concatenate([bench.gallery.profiles, list(map(bench.pipeline.profile, others.values()))])
        people, heard = zip(*(speaker for file in files for speaker in bench.speakers(file)), strict=True)
        ratios = bench.models.calibration.log_ratios(np.stack(heard), known)
        own = np.array(people)[:, None] == [*bench.gallery.names, *others]
        rows = [row[~same] for row, same in zip(ratios, own, strict=True)]
        targets = [row[same] for row, same in zip(ratios, own, strict=True)]
        excesses = np.concatenate([row - np.quantile(row, 1 - TAIL) for row in rows])
        tail = excesses[excesses > 0].mean()
        for size in sorted([*SIZES, len(known) - 1]):
            named, found = [], []
            for row, target in zip(rows * DRAWS, targets * DRAWS, strict=True):
                drawn = rivals(row, size, tail, random)
                named.append(probabilities(drawn, size).max() >= THRESHOLD)
                if len(target):
                    found.append(probabilities(np.r_[target, drawn[1:]], size)[0] >= THRESHOLD)
            table.setdefault(f"{size:,}" + " (extrapolated)" * (size >= len(known)), {}).update(
                {
                    f"{bench.name}: strangers named": f"{100 * np.mean(named):.1f}",
                    f"{bench.name}: people found": f"{100 * np.mean(found):.0f}",
                }
            )
    return table


def tables(arguments: argparse.Namespace, scratch: Path) -> Iterator[tuple[str, Table]]:
    files, enrol = recordings(arguments.folder), arguments.enrolled or arguments.folder / "enrol"
    models = [arguments.voice_model if model == "campplus" else model for model in arguments.models]
    benches: list[Bench] = []
    for part in arguments.parts:
        if part == "paper":
            yield part, paper(arguments.librispeech, scratch, arguments.threads)
        elif part == "speed":
            yield part, speeds(models, files, enrol, arguments.minutes, scratch)
        else:
            benches = benches or [Bench(model, clips(enrol), arguments.threads) for model in models]
            if part == "strategies":
                yield part, strategies(benches, files, arguments.det)
            else:
                yield (
                    part,
                    der(benches, files) if part == "der" else strangers(benches, files, arguments.crowd),
                )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("folder", type=Path, help="NAME.rttm beside each audio file, with people's names as labels")
    add("--enrolled", type=Path, metavar="DIR", help="a clip named after each person (default: FOLDER/enrol)")
    add("--parts", nargs="+", choices=PARTS, default=PARTS[:2], help="default: the first two")
    add("--models", nargs="+", choices=MODELS, default=MODELS)
    usual = os.environ.get("QUIPARLE_VOICE_MODEL") or "campplus"
    add("--voice-model", default=usual, metavar="PATH", help="the CAM++ file (default: the downloaded one)")
    add("--det", type=Path, metavar="IMAGE", help="for strategies: an .svg or .png file to write")
    add("--librispeech", type=Path, metavar="DIR", help="for paper: a subset such as dev-clean")
    add("--crowd", type=Path, metavar="DIR", help="for strangers: a clip of each of many other people")
    add("--minutes", type=float, default=60, help="for speed: the length of the recording (default: 60)")
    add("--threads", type=int, metavar="N", help="for every part but speed")
    arguments = parser.parse_args()
    for part, option in ("paper", "librispeech"), ("strangers", "crowd"):
        if part in arguments.parts and not getattr(arguments, option):
            parser.error(f"the part {part} needs --{option}")
    with tempfile.TemporaryDirectory() as scratch:
        for part, table in tables(arguments, Path(scratch)):
            print(f"{part}\n\n{markdown(table)}\n", flush=True)
    print(f"{machine()}.")


if __name__ == "__main__":
    try:
        main()
    except (QuiparleError, RunError, OSError) as failure:
        sys.exit(f"error: {failure}")

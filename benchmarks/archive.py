"""The archive's figures: linking across recordings, indexing speed, a second run, and a very large library.

python benchmarks/archive.py linking speed --recordings DIR   # audio files, with .rttm files that name people
python benchmarks/archive.py rescan scale
"""

import argparse
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path

import corpus
import numpy as np
from archive_library import Generator, word
from tables import machine, markdown
from timing import RunError, quiparle

from quiparle import formats
from quiparle.api import archive, voices
from quiparle.api.analysis import diarize
from quiparle.api.indexing import index
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.core.errors import QuiparleError, UsageError
from quiparle.core.result import Result, renamed
from quiparle.core.timeline import sweep
from quiparle.scoring import score_diarization, score_tracking

Figures = dict[str, str]


def _recordings(arguments: argparse.Namespace) -> list[Path]:
    if not arguments.recordings:
        raise UsageError("linking and speed need --recordings DIR")
    return corpus.recordings(arguments.recordings)


def _model(arguments: argparse.Namespace) -> list[str]:
    return ["--voice-model", arguments.voice_model] if arguments.voice_model else []


def link_counts(references: list[Result], results: list[Result]) -> tuple[int, int, int]:
    """Links that are right, links that are wrong, and the returns of a person that could have been linked.

    In each recording, a voice is whoever it mostly covers. A link is right if it was that person before.
    """
    history, heard = defaultdict[str, set[str]](set), set[str]()
    right = wrong = returns = 0
    for reference, result in zip(references, results, strict=True):
        shared = defaultdict[str, Counter[str]](Counter)
        layers = ([(turn.start, turn.end, turn.speaker) for turn in one.turns] for one in (reference, result))
        names = {speaker.id: speaker.label for speaker in reference.speakers}
        for start, end, (persons, found) in sweep(*layers):
            for voice in found if persons else ():
                shared[voice].update({names[person]: end - start for person in persons})
        for voice, times in shared.items():
            [(person, _)] = times.most_common(1)
            right += person in history[voice]
            wrong += bool(history[voice]) and person not in history[voice]
            history[voice].add(person)
        returns += len(heard & set(names.values()))
        heard |= set(names.values())
    return right, wrong, returns


def linking(arguments: argparse.Namespace, scratch: Path) -> Figures:
    files, library = _recordings(arguments), scratch / "linking.db"
    index(*files, library=library, voice_model=arguments.voice_model)
    linked = [archive.export(file, library=library) for file in files]
    apart = [diarize(file, anonymous=True, voice_model=arguments.voice_model) for file in files]
    references = [formats.read(file.with_suffix(".rttm"))[0] for file in files]
    right, wrong, returns = link_counts(references, linked)
    score = partial(score_diarization, arguments.recordings)
    figures = {
        "DER of `diarize`, file by file": f"{score(apart).total.der:.1%}",
        "DER of the archive as one collection": f"{score(linked, collection=True).total.der:.1%}",
        "the same without linking": f"{score(unlinked(apart), collection=True).total.der:.1%}",
        "returns of a person that are linked": f"{right} of {returns}",
        "wrong links": str(wrong),
    }
    if arguments.enrolled:
        voices.enroll_folder(arguments.enrolled, library=library, voice_model=arguments.voice_model)
        named = [archive.export(file, library=library) for file in files]
        blocks = score_tracking(arguments.recordings, named, enrolled=arguments.enrolled).total
        figures["enrolled afterwards: named rightly, wrongly"] = f"{blocks.right:.1%}, {blocks.wrong:.1%}"
    return figures


def unlinked(results: list[Result]) -> list[Result]:
    return [renamed(one, {s.id: f"{n}-{s.id}" for s in one.speakers}) for n, one in enumerate(results)]


def speed(arguments: argparse.Namespace, scratch: Path) -> Figures:
    """Whole processes, start-up included. The clips are minutes of the single file."""
    minutes = min(60, arguments.clips)
    single = corpus.splice(_recordings(arguments), 60 * minutes, scratch / "single.wav")
    samples, folder = read_audio(single), scratch / "clips"
    folder.mkdir()
    for number, start in enumerate(
        np.linspace(0, 60 * (minutes - 1) * SAMPLE_RATE, arguments.clips, dtype=int)
    ):
        corpus.write_wav(folder / f"{number:05}.wav", samples[start : start + 60 * SAMPLE_RATE])
    quiparle("diarize", folder / "00000.wav", *_model(arguments))  # compiles the models
    alone = 60 * minutes / quiparle("diarize", single, *_model(arguments)).seconds
    some = sorted(folder.iterdir())[:: max(1, arguments.clips // 40)]
    in_turn = 60 * len(some) / quiparle("diarize", *some, *_model(arguments)).seconds
    cost = quiparle("index", folder, "--library", scratch / "speed.db", *_model(arguments))
    together = 60 * arguments.clips / cost.seconds
    return {
        f"`diarize` of one {minutes}-minute file": f"{alone:.0f}× real time",
        f"`diarize` of {len(some)} one-minute clips": f"{in_turn:.0f}×",
        f"`index` of {arguments.clips:,} one-minute clips": f"{together:.0f}×",
    }


def rescan(arguments: argparse.Namespace, scratch: Path) -> Figures:
    for number in range(arguments.files):
        (folder := scratch / "tiny" / str(number // 100)).mkdir(parents=True, exist_ok=True)
        corpus.write_wav(folder / f"{number}.wav", np.zeros(1600))
    command = "index", scratch / "tiny", "--library", scratch / "rescan.db", *_model(arguments)
    quiparle(*command)
    return {f"second `index` of {arguments.files:,} files": f"{quiparle(*command).seconds:.1f} s"}


def _timed(*jobs: Callable[[], object]) -> str:
    """The median."""
    times = []
    for job in jobs:
        start = time.perf_counter()
        job()
        times.append(time.perf_counter() - start)
    return f"{1000 * statistics.median(times):,.0f} ms"


def scale(arguments: argparse.Namespace, scratch: Path) -> Figures:
    """The word of rank 0 is in most passages; the voice V00001 is in a third of the recordings."""
    library = arguments.keep or scratch / "scale.db"
    generator = Generator(library, arguments.voice_model)
    if not library.exists():
        generator.fill(arguments.hours)
    elif not all(one.path == f"/archive/{one.name}.mp3" for one in archive.recordings(library=library)):
        raise UsageError(f"{library} was not generated here, and would be changed; choose a new file")
    hours, common, rare = len(archive.recordings(library=library)), word(0), word(40_000)
    queries = {
        "a rare word, every hit": {"text": rare, "limit": None},
        "the commonest word": {"text": common},
        "a phrase of two common words": {"text": f'"{word(20)} {word(30)}"'},
        "a phrase of the eight commonest words": {"text": f'"{" ".join(map(word, range(8)))}"'},
        "a rare word by the most frequent voice": {"text": rare, "who": "V1"},
        "the commonest word by an occasional voice": {"text": common, "who": f"V{max(1, hours // 100)}"},
        "the commonest word by a rare voice": {"text": common, "who": f"V{4 * hours}"},
        "the turns of the most frequent voice": {"who": "V1"},
    }
    figures = {"library": f"{hours:,} hours, {library.stat().st_size / 1e9:.1f} GB"}
    for title, query in queries.items():
        search = partial(archive.find, library=library, **{"limit": 100} | query)
        figures[f"find {title} ({len(search())} hits)"] = _timed(*[search] * 5)
    return figures | {
        "list the 50 voices that talk most": _timed(*[partial(voices.voices, limit=50, library=library)] * 3),
        "talk time of everyone": _timed(*[partial(archive.talk_time, library=library)] * 3),
        "name a frequent voice": _timed(
            *(partial(voices.rename_voice, f"V{n}", f"Person {n}", library=library) for n in (1, 2, 3))
        ),
        "link and store one more hour": _timed(
            *(partial(generator.link, *generator.one_more(hours + more)) for more in range(3))
        ),
    }


def main() -> None:
    parts = {part.__name__: part for part in (linking, speed, rescan, scale)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="+", choices=parts)
    parser.add_argument("--recordings", type=Path, metavar="DIR")
    parser.add_argument(
        "--enrolled", type=Path, metavar="DIR", help="for linking: people to enroll afterwards"
    )
    parser.add_argument("--voice-model", metavar="MODEL")
    parser.add_argument("--clips", type=int, default=1000, help="for speed (default: %(default)s)")
    parser.add_argument("--files", type=int, default=10_000, help="for rescan (default: %(default)s)")
    parser.add_argument("--hours", type=int, default=10_000, help="for scale (default: %(default)s)")
    parser.add_argument("--keep", type=Path, metavar="FILE", help="for scale: keep the library, and reuse it")
    arguments, figures = parser.parse_args(), Figures()
    with tempfile.TemporaryDirectory() as scratch:
        for part in arguments.parts:
            figures |= parts[part](arguments, Path(scratch))
    print(markdown({title: {"measured": figure} for title, figure in figures.items()}), machine(), sep="\n\n")


if __name__ == "__main__":
    try:
        main()
    except (QuiparleError, RunError, OSError) as failure:
        sys.exit(f"error: {failure}")

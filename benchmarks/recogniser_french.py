"""French end to end on Debian's Asterisk prompts, and the cost of a language model of six million words.

    python benchmarks/recogniser_french.py WORK [--text FOLDER]

Needs Kaldi, espeak-ng, and the packages asterisk-core-sounds-fr, -fr-g722 and -fr-wav.
"""

import argparse
import gzip
import os
import re
from pathlib import Path

import numpy as np
from rapidfuzz.distance import Levenshtein
from tables import machine, markdown
from timing import quiparle

from quiparle import formats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.core.text import read_text
from quiparle.training.language.words import words_of

SOUNDS = Path("/usr/share/asterisk/sounds/fr_CA_f_June")
SCRIPT = Path("/usr/share/doc/asterisk-core-sounds-fr/core-sounds-fr.txt.gz")


def prompts() -> list[tuple[str, str]]:
    """Those that are speech, and whose script has no system directions."""
    lines = re.findall(r"^([\w/-]+): *([^][()<>\n]+)$", gzip.decompress(SCRIPT.read_bytes()).decode(), re.M)
    return [(name, text) for name, text in dict(lines).items() if (SOUNDS / f"{name}.wav").exists()]


def timed(*words: object) -> dict[str, str]:
    start = sum(os.times()[2:4])
    cost = quiparle(*words)
    return {"CPU seconds": f"{sum(os.times()[2:4]) - start:.0f}", "Memory, MB": f"{cost.megabytes:.0f}"}


def recogniser(work: Path) -> dict[str, dict[str, str]]:
    """Every fifth prompt of over three words is held back, with any that has the same words."""
    test = [(name, text) for name, text in prompts() if len(words_of(text)) > 3][::5]
    held = [words_of(text) for _, text in test]
    lines = [f"{SOUNDS / name}.g722\t{text}" for name, text in prompts() if words_of(text) not in held]
    (work / "train.tsv").write_text("\n".join(["path\ttext", *lines]), "utf-8")
    options = "--espeak", "fr", "--skip-problems", "--overwrite", "-o", work / "french"
    rows = {f"Training, {len(lines)} prompts": timed("train", "recogniser", work / "train.tsv", *options)}

    truth, pause = [word for words in held for word in words], np.zeros(SAMPLE_RATE // 2, np.float32)
    known = set((work / "french/words.txt").read_text("utf-8").split())
    for band, suffix in ("wide band", "g722"), ("telephone band", "wav"):
        clips = [part for name, _ in test for part in (read_audio(SOUNDS / f"{name}.{suffix}"), pause)]
        (work / "test.flac").write_bytes(encode(np.concatenate(clips), "flac"))
        result = work / f"{suffix}.json"
        cost = timed(
            "transcribe", work / "test.flac", "--model", work / "french", "-o", result, "--overwrite"
        )
        guess = [word.text for word in formats.read(result)[0].words]
        rows[f"{len(truth)} words, {band}"] = cost | {
            "WER": f"{100 * Levenshtein.distance(truth, guess) / len(truth):.1f}",
            "OOV": f"{100 * np.mean([word not in known for word in truth]):.1f}",
        }
    return rows


def language_model(folder: Path, work: Path) -> dict[str, dict[str, str]]:
    lines, count = [], 0
    for line in (line for file in sorted(folder.rglob("*.txt")) for line in read_text(file).split("\n")):
        if count >= 6_000_000:
            break
        lines.append(line)
        count += len(words_of(line))
    (work / "text.txt").write_text("\n".join(lines), "utf-8")
    cost = timed("train", "lm", work / "text.txt", "-o", work / "text.arpa", "--overwrite")
    return {f"4-gram of {count:,} words": cost}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("work", type=Path)
    parser.add_argument("--text", type=Path, help="a folder of .txt files")
    arguments = parser.parse_args()
    arguments.work.mkdir(parents=True, exist_ok=True)
    rows = recogniser(arguments.work)
    rows |= language_model(arguments.text, arguments.work) if arguments.text else {}
    print(f"{markdown(rows)}\n\n{machine()}")


if __name__ == "__main__":
    main()

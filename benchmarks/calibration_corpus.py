"""Writes the labelled recordings on which `quiparle train calibration` fits the bundled calibrations."""

import argparse
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from corpus import AUDIO_SUFFIXES
from splicing import joined_audio, write_labelled

from quiparle.audio.decode import read_audio
from quiparle.core.arrays import Floats
from quiparle.training.augment import degraded, drone

SECONDS = 24
PARTS = 3
CHANNELS = ("clean", "room", "field", "telephone")


def sessions(
    utterances: Path, chapters: Path, others: Sequence[Path], channels: Sequence[str]
) -> Iterator[tuple[str, Floats, str]]:
    """Each session's person, speech and channel. Whoever comes back does so in another chapter."""
    first = {file.stem.split("-")[0]: file for file in sorted(utterances.rglob("*.flac"))}
    later = [
        chapter
        for chapter in sorted(chapters.glob("*/*/"))
        if chapter.parent.name in first and first[chapter.parent.name].stem.split("-")[1] != chapter.name
    ]
    recurring = {chapter.parent.name for chapter in later}
    for number, (person, file) in enumerate(first.items()):
        yield person, read_audio(file), "clean" if person in recurring else channels[number % len(channels)]
    for chapter in later:
        files = sorted(chapter.glob("*.flac"))
        for part in range(PARTS):
            speech = joined_audio(files[part * len(files) // PARTS :], SECONDS)
            yield from ((chapter.parent.name, speech, channel) for channel in channels)
    for corpus in others:
        for number, folder in enumerate(sorted(corpus.glob("*/"))):
            files = sorted(file for file in folder.iterdir() if file.suffix.lower() in AUDIO_SUFFIXES)
            # Most keep their corpus's own microphone: sharing one is what gets strangers named.
            yield folder.name, joined_audio(files, SECONDS), "clean" if number % 5 else channels[-1]


def carried(speech: Floats, channel: str, random: np.random.Generator) -> Floats:
    """In the field, a voice is also 5 to 15 dB above the noise."""
    if channel == "field":
        noise = drone(len(speech), random)
        gain = speech.std() / noise.std() * 10 ** (random.uniform(-15, -5) / 20)
        speech = (speech + gain * noise).astype(np.float32)
    return speech if channel == "clean" else degraded(speech, random, [], narrow=channel == "telephone")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("utterances", type=Path, help="one LibriSpeech utterance of each of many readers")
    parser.add_argument("chapters", type=Path, help="a LibriSpeech subset with some of those readers")
    parser.add_argument("others", type=Path, nargs="*", help="corpora with a folder for each person")
    parser.add_argument("--channels", nargs="+", choices=CHANNELS, default=CHANNELS, help="default: all")
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    arguments.output_dir.mkdir(parents=True)
    found = sessions(arguments.utterances, arguments.chapters, arguments.others, arguments.channels)
    for number, (person, speech, channel) in enumerate(found):
        write_labelled(
            arguments.output_dir / f"{number:04}.wav", [(person, carried(speech, channel, random))]
        )


if __name__ == "__main__":
    main()

"""Writes hard, simulated conversations: people share a room and a microphone, answer in a word, and shout."""

import argparse
from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from corpus import AUDIO_SUFFIXES, write_wav
from numpy.random import Generator

import quiparle
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.core.arrays import Floats
from quiparle.core.result import Recording, Result, Speaker, Turn
from quiparle.training.augment import degraded

PANELS, CLIPS_A_PERSON = 20, 2
DIALOGUE_SECONDS = 60


def shouted(samples: Floats, random: Generator) -> Floats:
    """Higher, brighter and louder."""
    raised = read_audio(samples, sample_rate=int(SAMPLE_RATE * random.uniform(1.03, 1.07)))
    brighter = raised - 0.6 * np.r_[0, raised[:-1]]
    return np.tanh(brighter / brighter.std() / 2).astype(np.float32) * 4 * samples.std()


def converse(path: Path, speech: Mapping[str, Floats], random: Generator) -> None:
    """Everybody's speech in turns, through one room and microphone, with its RTTM."""
    left = {who: samples * (0.05 / samples.std()) for who, samples in speech.items()}
    mix, turns, end = np.zeros(2 * sum(map(len, left.values())), np.float32), list[Turn](), 0
    while others := [
        who for who in left if len(left[who]) > SAMPLE_RATE // 2 and (not turns or who != turns[-1].speaker)
    ]:
        who = others[random.integers(len(others))]
        seconds = random.uniform(0.4, 0.9) if random.random() < 0.35 else random.uniform(1.5, 8)
        said, left[who] = np.split(left[who], [int(seconds * SAMPLE_RATE)])
        said = shouted(said, random) if random.random() < 0.15 else said
        start = max(0, end + int(random.uniform(-0.15, 0.5) * SAMPLE_RATE))
        end = start + len(said)
        mix[start:end] += said
        turns.append(Turn(start / SAMPLE_RATE, end / SAMPLE_RATE, who))
    write_wav(path, degraded(mix[:end], random, [], narrow=random.random() < 0.2))
    speakers = tuple(map(Speaker, sorted({turn.speaker for turn in turns})))
    reference = Result(Recording(path.stem, end / SAMPLE_RATE), speakers=speakers, turns=tuple(turns))
    quiparle.write(reference, path.with_suffix(".rttm"))


def casts(voices: Path, random: Generator) -> Iterator[dict[str, Floats]]:
    """Two to six people, each from up to two of their clips, and so of their videos."""
    people = sorted(voices.glob("*/"))
    for _ in range(PANELS):
        chosen = (people[place] for place in random.permutation(len(people))[: random.integers(2, 7)])
        clips = {
            one.name: random.permutation(sorted(one.iterdir()))[: 1 + random.integers(CLIPS_A_PERSON)]
            for one in chosen
        }
        yield {who: np.concatenate(list(map(read_audio, files))) for who, files in clips.items()}


def pair(interview: Path, voice_model: str | None) -> dict[str, Floats]:
    """The long turns of an interview's two people. Who said them is model-labelled."""
    samples, result = (
        read_audio(interview),
        quiparle.diarize(interview, speakers=2, anonymous=True, voice_model=voice_model),
    )
    speech = {}
    for who in result.speakers:
        long = (turn for turn in result.turns if turn.speaker == who.id and turn.end - turn.start > 3)
        parts = [
            samples[int((turn.start + 0.3) * SAMPLE_RATE) : int((turn.end - 0.3) * SAMPLE_RATE)]
            for turn in long
        ]
        speech[who.id] = np.concatenate(parts)[: DIALOGUE_SECONDS * SAMPLE_RATE]
    return speech


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path, help="a folder of clips for each person")
    parser.add_argument("interviews", type=Path, help="recordings of two people each")
    parser.add_argument("--voice-model", metavar="MODEL", help="which tells an interview's people apart")
    parser.add_argument("--output-dir", type=Path, required=True)
    arguments, random = parser.parse_args(), np.random.default_rng(0)
    arguments.output_dir.mkdir(parents=True)
    for number, cast in enumerate(casts(arguments.voices, random), 1):
        converse(arguments.output_dir / f"panel{number}.wav", cast, random)
    interviews = (file for file in sorted(arguments.interviews.iterdir()) if file.suffix in AUDIO_SUFFIXES)
    for number, interview in enumerate(interviews, 1):
        converse(
            arguments.output_dir / f"dialogue{number}.wav", pair(interview, arguments.voice_model), random
        )


if __name__ == "__main__":
    main()

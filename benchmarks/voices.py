"""Measures names and genders on real voices, and how many strangers are named who share a microphone."""

import argparse
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
from corpus import AUDIO_SUFFIXES
from splicing import joined_audio
from tables import markdown

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import open_audio, read_audio
from quiparle.core.arrays import Floats
from quiparle.core.frames import duration_of
from quiparle.core.options import Options
from quiparle.core.tables import read_table
from quiparle.loader import Models
from quiparle.pipeline import Pipeline
from quiparle.speakers.clusters import Cluster
from quiparle.speakers.diarization import Diarization
from quiparle.speakers.naming.identification import Gallery, merged_by_name, named

ENROLLED_CLIPS, FEW, SECONDS = 3, 4, 20


def clips_in(folder: Path) -> dict[str, list[Path]]:
    return {
        person.name: sorted(file for file in person.iterdir() if file.suffix.lower() in AUDIO_SUFFIXES)
        for person in sorted(folder.glob("*/"))
    }


class Bench:
    def __init__(self, model: str) -> None:
        self.models = Models(Options(voice_model=model))
        self._pipeline = Pipeline(self.models)

    def heard(self, samples: Floats, rate: int = SAMPLE_RATE) -> Diarization:
        with open_audio(samples, sample_rate=rate) as audio:
            return self._pipeline.cluster(self._pipeline.analyse(audio), for_naming=True)

    def outcomes(
        self, enrolled: Mapping[str, Sequence[Floats]], tests: Mapping[str, Sequence[Floats]], groups: int
    ) -> Iterator[tuple[bool, str | None, str]]:
        """With each group enrolled in turn, for each test: whether its person is, the name, the person."""
        profiles = {who: sum(map(self._pipeline.profile, clips)) for who, clips in enrolled.items()}
        heard = [(who, self.heard(clip).clusters) for who, clips in tests.items() for clip in clips]
        for names in (tuple(profiles)[first::groups] for first in range(groups)):
            gallery = Gallery(names, np.array([profiles[name] for name in names]), lambda row: [])
            for who, clusters in heard:
                found = merged_by_name(named(clusters, gallery, self.models.calibration, self.models.options))
                main = max(
                    found, key=lambda one: duration_of(one.spans), default=Cluster(np.empty((0, 2), int))
                )
                yield who in names, main.name, who

    def names(self, voices: Mapping[str, Sequence[Floats]]) -> dict[str, str]:
        enrolled = {who: clips[:ENROLLED_CLIPS] for who, clips in voices.items()}
        found = list(
            self.outcomes(enrolled, {who: clips[ENROLLED_CLIPS:] for who, clips in voices.items()}, 2)
        )
        right = [name == who for known, name, who in found if known]
        return {
            "named rightly": _percent(right),
            "wrongly": _percent([name not in (None, who) for _, name, who in found]),
        }

    def strangers(self, corpus: Path) -> dict[str, str]:
        people, cells = clips_in(corpus), {}
        enrolled, tests = (
            {who: [joined_audio(files[half::2], SECONDS)] for who, files in people.items()} for half in (0, 1)
        )
        for groups in len(people) // FEW, 2:
            found = list(self.outcomes(enrolled, tests, groups))
            wrong = _percent([name is not None for known, name, _ in found if not known])
            right = _percent([name == who for known, name, who in found if known])
            cells[f"{corpus.name}, {len(people) // groups} enrolled: strangers named / people found"] = (
                f"{wrong} / {right}"
            )
        return cells

    def genders(self, voices: Mapping[str, Sequence[Floats]], truth: Mapping[str, str], rate: int) -> str:
        verdicts: Counter[bool | None] = Counter()
        for who, clips in voices.items():
            for clip in clips:
                # Read as if it were faster, a clip comes back with fewer samples.
                result = self.heard(read_audio(clip, sample_rate=SAMPLE_RATE**2 // rate), rate).result()
                talk = [
                    (sum(t.end - t.start for t in result.turns if t.speaker == one.id), one.gender)
                    for one in result.speakers
                ]
                _, gender = max(talk, key=lambda pair: pair[0], default=(0, None))
                verdicts[None if gender is None else gender == truth[who]] += 1
        return " / ".join(f"{100 * verdicts[verdict] / verdicts.total():.1f}" for verdict in (True, False))


def _percent(flags: Sequence[bool]) -> str:
    return f"{100 * np.mean(flags):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("voices", type=Path, help="a folder of clips for each person")
    parser.add_argument("corpora", type=Path, nargs="*", help="the same, of people who share a microphone")
    parser.add_argument("--genders", type=Path, help="a table with the columns speaker and gender")
    parser.add_argument("--voice-model", required=True, metavar="MODEL")
    arguments = parser.parse_args()
    voices = {who: list(map(read_audio, files)) for who, files in clips_in(arguments.voices).items()}
    bench = Bench(arguments.voice_model)
    cells = bench.names(voices)
    for corpus in arguments.corpora:
        cells |= bench.strangers(corpus)
    if arguments.genders:
        truth = {
            row["speaker"]: row["gender"]
            for _, row in read_table(arguments.genders, required=["speaker", "gender"])
        }
        for rate in SAMPLE_RATE, 8000:
            cells[f"gender at {rate} Hz: right / wrong"] = bench.genders(voices, truth, rate)
    print(markdown({name: {bench.models.voice_model.name: cell} for name, cell in cells.items()}))


if __name__ == "__main__":
    main()

"""Fits a voice model's linkage, and prints its errors on each source when fitted on the others alone."""

import argparse
import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from corpus import recordings
from tables import errors, markdown

import quiparle
from quiparle.audio.decode import open_audio
from quiparle.core.arrays import Floats
from quiparle.core.options import Options, SpeakerCount
from quiparle.core.result import ModelNames
from quiparle.core.threads import single_threaded_blas
from quiparle.loader import Models
from quiparle.models.segmentation import local
from quiparle.models.segmentation.analysis import Scene
from quiparle.pipeline import Pipeline
from quiparle.scoring import DiarizationScore, score_diarization
from quiparle.speakers.clustering.linkage import TERMS
from quiparle.speakers.clustering.neural import EmbeddedSpeech
from quiparle.speakers.diarization import Diarization
from quiparle.training.linkage import LabelledSpeech, fit_linkage


@dataclass(frozen=True)
class Item:
    file: Path
    scene: Scene
    labelled: LabelledSpeech

    def score(self, weights: Floats) -> DiarizationScore:
        clusters = self.labelled.speech.clusters(weights, SpeakerCount())
        result = Diarization(self.scene, clusters, ModelNames(segmentation=local.NAME)).result()
        return score_diarization([self.file.with_suffix(".rttm")], [result]).total


def items(source: str, pipeline: Pipeline) -> list[Item]:
    name, _, weight = source.partition("=")
    path, found = Path(name), []
    files = recordings(path) if path.is_dir() else [f for f in recordings(path.parent) if f.match(path.name)]
    for file in files:
        with open_audio(file) as audio:
            analysis = pipeline.analyse(audio)
        assert analysis.activity is not None
        if speech := EmbeddedSpeech.of(analysis.activity, pipeline.embedder(analysis)):
            [reference] = quiparle.read(file.with_suffix(".rttm"))
            labelled = LabelledSpeech.of(speech, analysis.scene, reference, float(weight or 1))
            found.append(Item(file, analysis.scene, labelled))
    return found


def fitted(sources: Sequence[Sequence[Item]]) -> Floats:
    return fit_linkage([item.labelled for source in sources for item in source])


@single_threaded_blas()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "sources", nargs="+", metavar="SOURCE[=WEIGHT]", help="a folder, or a quoted pattern of files in one"
    )
    parser.add_argument("--voice-model", required=True, metavar="MODEL")
    parser.add_argument("-o", "--output", type=Path, help="for the weights that are fitted on all sources")
    arguments = parser.parse_args()
    pipeline = Pipeline(Models(Options(method="neural", voice_model=arguments.voice_model)))
    sources = [items(source, pipeline) for source in arguments.sources]
    if arguments.output:
        weights = dict(zip(TERMS, fitted(sources).round(3).tolist(), strict=True))
        arguments.output.write_text(json.dumps(weights, indent=1) + "\n", encoding="utf-8")
    scores = defaultdict(list)
    for source in sources:
        others = fitted([other for other in sources if other is not source])
        for item in source:
            scores[item.file.parent.name].append(item.score(others))
    print(markdown({name: errors(DiarizationScore.total(some)) for name, some in scores.items()}))


if __name__ == "__main__":
    main()

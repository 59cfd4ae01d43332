"""The lexicon and the language models, compiled for decoding."""

import json
import pickle
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from quiparle.asr.kaldi.model import LanguageFiles
from quiparle.asr.kaldi.steps import StepCache, digest
from quiparle.core.errors import log
from quiparle.core.options import LM_CUTOFF
from quiparle.training.language import arpa
from quiparle.training.language.ngrams import MARKERS, pruned
from quiparle.training.language.recipe import LanguageReport, LanguageSource, Text, estimate, vocabulary
from quiparle.training.language.words import FILLERS
from quiparle.training.recogniser.phases import System
from quiparle.training.recogniser.phones import PhoneSet, Spelling
from quiparle.training.recogniser.pronunciations import Pronouncer

_GRAPH_NGRAMS = 400_000  # bounds the time and memory that the graph takes; the 4-gram is not pruned


def grammar(steps: StepCache, spelling: Spelling, model: str) -> str:
    made = steps.make(f"arpa2fst --disambig-symbol=#0 --read-symbol-table={spelling.words} {model} @/fst")
    return f"{made}/fst"


def graph(steps: StepCache, system: System, spelling: Spelling, grammar: str) -> str:
    """States, contexts, lexicon and grammar in one transducer, for any model with the system's tree."""
    made = steps.make(
        f"compile-graph --self-loop-scale=0.1 --read-disambig-syms={spelling.marks} {system.tree} "
        f"{system.acoustic.model} {spelling.transducer} {grammar} @/graph"
    )
    return f"{made}/graph"


@dataclass(frozen=True)
class Wording:
    """All that decoding needs to know of words. `folder` holds the language models."""

    spelling: Spelling
    boundaries: str
    folder: str
    report: LanguageReport

    def language(self, steps: StepCache, system: System) -> LanguageFiles:
        steps.progress("decoding graph", 0, None)
        numbers, words = self.spelling.numbers, self.spelling.words
        trigram = grammar(steps, self.spelling, f"{self.folder}/3.arpa")
        made = steps.make(
            f"fstproject --project_type=output {trigram} | fstarcsort > @/trigram\n"
            f"arpa-to-const-arpa --bos-symbol={numbers['<s>']} --eos-symbol={numbers['</s>']} "
            f"--unk-symbol={numbers['<unk>']} {self.folder}/4.numbered @/fourgram"
        )
        whole = graph(steps, system, self.spelling, trigram)
        return LanguageFiles(whole, f"{made}/trigram", f"{made}/fourgram", words, self.boundaries)


def wording(
    steps: StepCache,
    phones: PhoneSet,
    pronouncer: Pronouncer,
    transcripts: Text,
    texts: Sequence[LanguageSource],
    held_out: Text | None,
    size: int,
) -> Wording:
    steps.progress("lexicon", 0, None)
    every = [transcripts, *texts]
    wanted = vocabulary(every, size, transcripts.words[len(MARKERS) :])
    lexicon = {word: said for word, said in pronouncer.lexicon(wanted).items() if phones.can_say(said)}
    if left := [word for word in wanted if word not in lexicon and word not in FILLERS]:
        log.warning(
            f'left out {len(left)} words with sounds that the speech lacks, such as "{left[-1][:40]}"'
        )
    spelling = phones.spelling(steps, lexicon)

    def fill(folder: Path) -> None:
        steps.progress("language models", 0, None)
        trigram, _ = estimate(every, list(lexicon), 3, LM_CUTOFF, held_out)
        (folder / "3.arpa").write_bytes(arpa.render(pruned(trigram, _GRAPH_NGRAMS)))
        fourgram, report = estimate(every, list(lexicon), 4, LM_CUTOFF, held_out)
        numbered = replace(fourgram, words=[str(spelling.numbers[word]) for word in fourgram.words])
        (folder / "4.numbered").write_bytes(arpa.render(numbered))
        (folder / "report.json").write_text(json.dumps(asdict(report)))

    folder = steps.build(f"language {spelling.words} {digest(pickle.dumps([every, held_out]))}", fill)
    report = json.loads((steps.folder / folder / "report.json").read_text())
    report["ngrams"] = tuple(report["ngrams"])
    return Wording(spelling, steps.write(phones.boundaries()), folder, LanguageReport(**report))

"""From texts and ready-made models to one vocabulary and one interpolated model."""

import gzip
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from quiparle.core import Progress, StrPath, no_progress
from quiparle.core.arrays import Floats, Ints
from quiparle.core.errors import FormatError, UsageError
from quiparle.core.files import check_writable, write_file
from quiparle.core.options import LM_CUTOFF, LM_ORDER, LM_WORDS, as_list, check_within
from quiparle.core.text import one_line, read_text
from quiparle.training.language import arpa, ngrams
from quiparle.training.language.ngrams import END, MARKERS, START, UNKNOWN, Ngrams, kneser_ney
from quiparle.training.language.words import sentences_of, words_of


@dataclass(frozen=True)
class Text:
    """Sentences end to end, each between its markers, as numbers of `words`."""

    name: str
    words: list[str]
    tokens: Ints

    @classmethod
    def of(cls, name: str, sentences: Iterable[Sequence[str]]) -> "Text":
        numbers, tokens = {marker: number for number, marker in enumerate(MARKERS)}, array("i")
        for sentence in filter(None, sentences):
            tokens.extend([START, *[numbers.setdefault(word, len(numbers)) for word in sentence], END])
        if not tokens:
            raise FormatError(f"{name} has no words; give a text file, or a folder of .txt files")
        return cls(name, list(numbers), np.array(tokens))

    def frequencies(self) -> Floats:
        return np.bincount(self.tokens, minlength=len(self.words)) / len(self.tokens)

    def split(self) -> tuple["Text", "Text"]:
        """The last tenth of the sentences apart. A single sentence has to be both."""
        starts = np.flatnonzero(self.tokens == START)
        cut = starts[len(starts) * 9 // 10]
        return replace(self, tokens=self.tokens[: cut or None]), replace(self, tokens=self.tokens[cut:])


LanguageSource = Text | arpa.ArpaFile


@dataclass(frozen=True)
class LanguageReport:
    """How a model fares on held-out text. Perplexity counts sentence ends, and no unknown word."""

    words: int
    ngrams: tuple[int, ...]
    weights: dict[str, float]
    perplexity: float
    out_of_vocabulary: float

    def __str__(self) -> str:
        rows = [
            ("words", f"{self.words:,}"),
            *((f"{length}-grams", f"{count:,}") for length, count in enumerate(self.ngrams[1:], 2)),
            *(("weight", f"{weight:.3f}  {one_line(name)}") for name, weight in self.weights.items()),
            ("perplexity", f"{self.perplexity:.1f}"),
            ("unknown words", f"{self.out_of_vocabulary:.1%}"),
        ]
        return "\n".join(f"{name:<15}{value}" for name, value in rows)


def files_of(path: StrPath) -> list[Path]:
    if not Path(path).is_dir():
        return [Path(path)]
    found = (file for file in Path(path).rglob("[!.]*") if file.suffix.lower() == ".txt" and file.is_file())
    return sorted(found)


def read_sentences(path: StrPath) -> Text:
    sentences = (one for file in files_of(path) for one in sentences_of(read_text(file)))
    return Text.of(str(path), map(words_of, sentences))


def read_source(path: StrPath) -> LanguageSource:
    is_model = Path(path).suffix.lower() in arpa.SUFFIXES and not Path(path).is_dir()
    return arpa.read(Path(path)) if is_model else read_sentences(path)


def vocabulary(sources: Sequence[LanguageSource], size: int, required: Iterable[str] = ()) -> list[str]:
    """The required words, then the commonest of the others. Each source has the same say."""
    shares = Counter[str]()
    for source in sources:
        shares.update(dict(zip(source.words, source.frequencies().tolist(), strict=True)))
    chosen = set(required)
    others = sorted(shares.keys() - chosen - set(MARKERS), key=lambda word: (-shares[word], word))
    return sorted([*chosen, *others[: max(size - len(chosen), 0)]])


def estimate(
    sources: Sequence[LanguageSource],
    chosen: Sequence[str],
    order: int,
    cutoff: int,
    held_out: Text | None = None,
) -> tuple[Ngrams, LanguageReport]:
    """Without held-out text, the weights are fitted on the end of the first text, which is then put back."""
    words = [*MARKERS, *chosen]
    places = {word: place for place, word in enumerate(words)}

    def renumbering(source: LanguageSource, absent: int = UNKNOWN) -> Ints:
        return np.array([places.get(word, absent) for word in source.words], np.int32)

    def model_of(source: LanguageSource) -> Ngrams:
        if isinstance(source, Text):
            return kneser_ney(words, renumbering(source)[source.tokens], order, cutoff)
        return source.model(words, renumbering(source, -1))

    models = [model_of(source) for source in sources]
    trial, seen_in, test = list(models), list(sources), held_out
    if test is None:
        texts = [(index, source) for index, source in enumerate(sources) if isinstance(source, Text)]
        if not texts:
            raise FormatError("ARPA models alone leave no text to weigh them on; give some with --held-out")
        index, first = texts[0]
        seen_in[index], test = first.split()
        trial[index] = model_of(seen_in[index])

    known = np.zeros(len(words), bool)
    for source in seen_in:
        known[renumbering(source)[source.frequencies() > 0]] = True
    known[[END, UNKNOWN]] = True, False
    grams = ngrams.windows(renumbering(test)[test.tokens], order)
    unknown = float((~known[grams[grams[:, -1] != END, -1]]).mean())
    grams = grams[known[grams[:, -1]]]
    each = np.stack([model.probabilities(grams) for model in trial], axis=1)
    weights = ngrams.fit_weights(each)

    alone = len(sources) == 1 and isinstance(sources[0], Text)
    mixed = models[0] if alone else ngrams.interpolated(models, weights, order)
    return mixed, LanguageReport(
        len(chosen),
        tuple(len(one.keys) for one in mixed.orders),
        {source.name: float(weight) for source, weight in zip(sources, weights, strict=True)},
        ngrams.perplexity(mixed.probabilities(grams) if held_out else each @ weights),
        unknown,
    )


Paths = StrPath | Sequence[StrPath]
MOST_WORDS = 2_000_000


def train_lm(
    texts: Paths,
    output: StrPath | None = None,
    *,
    order: int = LM_ORDER,
    cutoff: int = LM_CUTOFF,
    words: int = LM_WORDS,
    held_out: StrPath | None = None,
    overwrite: bool = False,
    progress: Progress = no_progress,
) -> LanguageReport:
    """One model for each text file, folder of them or ARPA file, interpolated and written as ARPA.

    Without an `output`, it is only measured.
    """
    check_within("order", order, 1, 6)
    check_within("cutoff", cutoff, 1, 1000)
    check_within("words", words, 1, MOST_WORDS)
    if not (paths := as_list(texts)):
        raise UsageError("give at least one text")
    if output is not None:
        read = [*paths, *filter(None, [held_out])]
        check_writable(output, overwrite, [file for path in read for file in files_of(path)])
    test, every = read_sentences(held_out) if held_out else None, []
    for done, path in enumerate(paths):
        progress("reading", done, len(paths))
        every.append(read_source(path))
    progress("counting", 0, None)
    ngrams, report = estimate(every, vocabulary(every, words), order, cutoff, test)
    if output is not None:
        progress("writing", 0, None)
        content = arpa.render(ngrams)
        packed = Path(output).suffix.lower() == ".gz"
        write_file(output, gzip.compress(content, 1, mtime=0) if packed else content, overwrite=overwrite)
    return report

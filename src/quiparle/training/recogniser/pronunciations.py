"""How words are said: from a dictionary, else by espeak-ng's rules, else letter by letter."""

import math
import re
import shutil
import subprocess
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property

from quiparle.core import StrPath
from quiparle.core.errors import FormatError, QuiparleError, UsageError
from quiparle.core.text import read_text
from quiparle.core.threads import parallel_map
from quiparle.training.language.words import FILLERS, words_of

Phones = tuple[str, ...]
Lexicon = dict[str, list[Phones]]

_LONGEST_WORD = 60
_EXAMPLES = 3000
_BATCH = 1000
_PROBABILITIES = re.compile(r"^(\d*\.\d+\s+|1\s+(?=\D))+")


def read_dictionary(path: StrPath) -> Lexicon:
    """A word and its phones on each line, as Sphinx, Kaldi, MFA and WikiPron write them."""
    lexicon: Lexicon = defaultdict(list)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        line = re.sub(r"^\s*(;;;|#).*|\s#\s.*", "", line).strip()
        if not line:
            continue
        spelling, *rest = line.split("\t" if "\t" in line else None, 1)
        phones = tuple(unicodedata.normalize("NFC", _PROBABILITIES.sub("", "".join(rest).strip())).split())
        if not phones:
            raise FormatError(
                f'{path}, line {number}: "{spelling[:40]}" has no phones; write them after it, with spaces'
            )
        spelling = re.sub(r"\(\d+\)$", "", spelling.strip())
        words = words_of(spelling)
        # "a." is not the word "a", nor "!exclamation-point" a word at all.
        whole = len(words) == 1 and len(words[0]) == len(unicodedata.normalize("NFC", spelling))
        if whole and words[0] not in FILLERS and phones not in lexicon[words[0]]:
            lexicon[words[0]].append(phones)
    if not lexicon:
        raise FormatError(f"{path} has no words; write a word and its phones on each line")
    return dict(lexicon)


def letters(word: str) -> Phones:
    """Each letter with its accents. An apostrophe counts only at an edge, where it is seldom an elision."""
    found: list[str] = []
    for sign in re.sub(r"(?<=.)['\u200c\u200d](?=.)|-", "", word):
        if found and unicodedata.combining(sign):
            found[-1] += sign
        else:
            found.append(sign)
    return tuple(found)


def _espeak(words: Sequence[str], voice: str) -> list[Phones]:
    done = subprocess.run(
        ["espeak-ng", "-q", "-b", "1", "--ipa", "--sep=_", "-v", voice],
        input="".join(f"{word}\n" for word in words).encode(),
        capture_output=True,
    )
    lines = done.stdout.decode(errors="replace").splitlines()
    if not done.returncode and len(lines) == len(words):
        # Stress is written as in CMUdict, by a digit after the vowel. "(en)" marks a borrowed word.
        marked = (re.sub(r"ˈ([^_\s]+)", r"\g<1>1", re.sub(r"\(.*?\)|[ˌ-]", "", line)) for line in lines)
        return [tuple(line.replace("_", " ").split()) for line in marked]
    if len(words) == 1:
        return [()]
    half = len(words) // 2  # some word gave no line or two, or crashed it
    return _espeak(words[:half], voice) + _espeak(words[half:], voice)


def check_voice(voice: str) -> None:
    if not shutil.which("espeak-ng"):
        raise QuiparleError("--espeak needs espeak-ng on PATH; install it, or leave the option out")
    if not re.fullmatch(r"\w[\w-]*", voice) or not _espeak(["1"], voice)[0]:
        raise UsageError(f'espeak-ng has no voice "{voice}"; `espeak-ng --voices` lists them')


def correspondences(pairs: Sequence[tuple[Phones, Phones]]) -> dict[str, Phones]:
    """For each symbol on the left, the zero to two phones on the right that it most often stands for."""
    counts: dict[str, Counter[Phones]] = defaultdict(Counter)
    for symbols, phones in pairs:
        if len(symbols) == len(phones):
            for symbol, phone in zip(symbols, phones, strict=True):
                counts[symbol][(phone,)] += 1
    for _ in range(2):
        before, counts = counts, defaultdict(Counter)
        for symbols, phones in pairs:
            best: dict[int, tuple[float, tuple[Phones, ...]]] = {0: (0, ())}  # by number of phones used
            for symbol in symbols:
                reached, best = best, {}
                for start, (score, path) in reached.items():
                    for end in range(start, min(start + 2, len(phones)) + 1):
                        said = phones[start:end]
                        step = score + math.log(before[symbol][said] + 0.1), (*path, said)
                        best[end] = max(best.get(end, step), step)
            for symbol, said in zip(symbols, best.get(len(phones), (0, ()))[1], strict=False):
                counts[symbol][said] += 1
    return {symbol: seen.most_common(1)[0][0] for symbol, seen in counts.items()}


class Pronouncer:
    """With a dictionary, the rules' sounds are rewritten in its phones, so that both share one set."""

    def __init__(self, dictionary: Lexicon, voice: str | None, threads: int) -> None:
        self._dictionary, self._voice, self._threads = dictionary, voice, threads

    def _by_rule(self, words: Sequence[str]) -> list[Phones]:
        if (voice := self._voice) is None:
            return [letters(word) for word in words]
        batches = [words[first : first + _BATCH] for first in range(0, len(words), _BATCH)]
        said = parallel_map(lambda batch: _espeak(batch, voice), batches, self._threads)
        return [phones for batch in said for phones in batch]

    @cached_property
    def _rewriting(self) -> dict[str, Phones]:
        examples = sorted(self._dictionary)[:: len(self._dictionary) // _EXAMPLES + 1]
        guesses = zip(self._by_rule(examples), examples, strict=True)
        return correspondences([(guess, self._dictionary[word][0]) for guess, word in guesses])

    def lexicon(self, words: Iterable[str]) -> Lexicon:
        """Of those that can be pronounced. A filler is a phone of its own."""
        wanted = sorted(word for word in set(words) if len(word) <= _LONGEST_WORD)
        known = dict(self._dictionary)
        known.update({filler: [(filler,)] for filler in FILLERS})
        rest = [word for word in wanted if word not in known]
        for word, symbols in zip(rest, self._by_rule(rest), strict=True):
            if phones := tuple(phone for one in symbols for phone in self._rewriting.get(one, (one,))):
                known[word] = [phones]
        return {word: known[word] for word in wanted if word in known}

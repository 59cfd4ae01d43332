"""The ARPA format of back-off models."""

import gzip
import math
import re
import unicodedata
import zlib
from array import array
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from quiparle.core.arrays import Floats, Ints
from quiparle.core.errors import FormatError
from quiparle.core.text import LARGEST, read_text
from quiparle.training.language.ngrams import MARKERS, Ngrams, Order

SUFFIXES = (".arpa", ".lm", ".gz")
_SECTION = re.compile(r"\\(\d+)-grams:")
_AT_ONCE = 100_000


def render(model: Ngrams) -> bytes:
    counts = "".join(f"ngram {n}={len(order.keys)}\n" for n, order in enumerate(model.orders, 1))
    chunks, words = [f"\\data\\\n{counts}".encode()], np.array(model.words, object)
    for length, order in enumerate(model.orders, 1):
        chunks.append(f"\n\\{length}-grams:\n".encode())
        grams = model.grams(length)
        logs = np.log10(np.maximum(np.stack([order.probabilities, order.back_offs], axis=1), 1e-99))
        for first in range(0, len(grams), _AT_ONCE):
            some = slice(first, first + _AT_ONCE)
            lines = (
                f"{own:.6f}\t{text}\t{back:.6f}\n" if back else f"{own:.6f}\t{text}\n"
                for text, (own, back) in zip(
                    map(" ".join, words[grams[some]].tolist()), logs[some].tolist(), strict=True
                )
            )
            chunks.append("".join(lines).encode())
    return b"".join([*chunks, b"\n\\end\\\n"])


@dataclass(frozen=True)
class ArpaFile:
    """A file's n-grams by length, as rows of word numbers and rows of (probability, back-off weight)."""

    name: str
    words: list[str]
    grams: list[Ints]
    values: list[Floats]

    def frequencies(self) -> Floats:
        return np.bincount(self.grams[0][:, 0], self.values[0][:, 0], len(self.words)).astype(float)

    def model(self, words: Sequence[str], numbers: Ints) -> Ngrams:
        """`numbers` gives each of our words its place in `words`, or -1 to drop its n-grams."""
        model = Ngrams(words, [])
        for own, values in zip(self.grams, self.values, strict=True):
            grams = numbers[own]
            usable = (grams >= 0).all(axis=1)
            keys, values = model.keys(grams[usable]), values[usable]
            if not model.orders:  # every word has a unigram
                keys = np.r_[keys, np.arange(len(words))]
                values = np.r_[values, np.tile([0, 1], (len(words), 1))]
            ranked = np.lexsort([-values[:, 0], keys])  # of "The" and "the", the likelier is kept
            ranked = ranked[(keys[ranked] >= 0) & (np.diff(keys[ranked], prepend=-1) > 0)]
            model.orders.append(Order(keys[ranked], *values[ranked].T))
        return model


def _lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    if path.suffix.lower() != ".gz":
        text = read_text(path)
    else:
        try:
            with gzip.open(path, "rt", encoding="utf-8-sig") as file:
                text = file.read(LARGEST + 1)
        except (OSError, EOFError, UnicodeError, zlib.error) as error:
            raise FormatError(f"{path} cannot be read ({error}); unpack it first") from None
        if len(text) > LARGEST:
            raise FormatError(f"{path} holds over {LARGEST >> 20} MB; prune it")
    for number, line in enumerate(unicodedata.normalize("NFC", text.lower()).split("\n"), 1):
        if fields := line.split():
            yield number, fields


def read(path: Path) -> ArpaFile:
    """Words are put in lower case, as those of texts are."""
    numbers = {marker: number for number, marker in enumerate(MARKERS)}
    grams: list[array[int]] = []
    logs: list[array[float]] = []
    for number, fields in _lines(path):
        length = len(grams)
        if fields == ["\\end\\"] and grams and grams[0]:
            rows = [np.array(flat).reshape(-1, n) for n, flat in enumerate(grams, 1)]
            return ArpaFile(str(path), list(numbers), rows, [10 ** np.array(v).reshape(-1, 2) for v in logs])
        if (section := _SECTION.fullmatch(fields[0])) and int(section[1]) == length + 1:
            grams.append(array("i"))
            logs.append(array("d"))
        elif grams:
            try:
                own, back = float(fields[0]), float(fields[-1]) if len(fields) == length + 2 else 0
            except ValueError:
                own = back = math.nan
            if not (own <= 0 and back < 100 and length < len(fields) <= length + 2):
                raise FormatError(
                    f"{path}, line {number}: expected a log probability, a {length}-gram and perhaps a weight"
                )
            grams[-1].extend([numbers.setdefault(word, len(numbers)) for word in fields[1 : length + 1]])
            logs[-1].extend((own, back))
    raise FormatError(f"{path} is not a whole ARPA file, from \\1-grams: to \\end\\; give text as .txt")

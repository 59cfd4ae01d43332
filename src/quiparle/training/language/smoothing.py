"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman)."""

from collections.abc import Iterator, Sequence

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.training.language.ngrams import START, Ngrams, Order

_USUAL_DISCOUNTS = np.array([0, 0.5, 1, 1.5])


def _counted(tokens: Ints, size: int, order: int) -> Iterator[tuple[Ints, Ints, Ints]]:
    """For each length: the n-grams' keys, their counts, and the place of each one less its first word."""
    yield np.arange(size), np.bincount(tokens[tokens != START], minlength=size), np.zeros(size, int)
    places = tokens.astype(np.int64)  # of the n-gram that ends at each token, if its sentence has room
    for _ in range(order - 1):
        ends = 1 + np.flatnonzero((places[:-1] >= 0) & (tokens[1:] != START))
        keys, which, counts = np.unique(
            places[ends - 1] * size + tokens[ends], return_inverse=True, return_counts=True
        )
        suffixes = np.empty(len(keys), int)
        suffixes[which] = places[ends]
        yield keys, counts, suffixes
        places = np.full(len(tokens), -1)
        places[ends] = which


def discounts(counts: Ints) -> Floats:
    """What is taken from a count of 0, 1, 2, and 3 or more. A text too small to tell gets usual values."""
    seen = np.bincount(np.minimum(counts, 5), minlength=6)[1:5]
    if not seen.all():
        return _USUAL_DISCOUNTS
    times = np.arange(1, 4)
    found = times - (times + 1) * seen[0] / (seen[0] + 2 * seen[1]) * seen[1:] / seen[:-1]
    return np.r_[0, found] if (found > 0).all() else _USUAL_DISCOUNTS


def kneser_ney(words: Sequence[str], tokens: Ints, order: int, cutoff: int) -> Ngrams:
    """N-grams of three words or more that occur under `cutoff` times leave their mass to the order below."""
    size = len(words)
    tables, model = list(_counted(tokens, size, order)), Ngrams(words, [])
    lower: Floats = np.array([1 / (size - 1)])
    renumbered = np.zeros(1, int)
    for length, (keys, occurrences, suffixes) in enumerate(tables, 1):
        counts = occurrences
        if length < order:  # count the words that precede it, unless it starts a sentence
            preceding = np.bincount(tables[length][2], minlength=len(keys))
            counts = np.where(preceding > 0, preceding, occurrences)
        histories, kept = keys // size, occurrences >= (cutoff if length > 2 else 0)
        totals = np.bincount(histories, counts, len(lower))
        own = kept * (counts - discounts(counts)[np.minimum(counts, 3)]) / np.maximum(totals[histories], 1)
        left = 1 - np.bincount(histories, own, len(lower))
        lower = own + left[histories] * lower[suffixes]
        if model.orders:
            model.orders[-1].back_offs[:] = left[renumbered >= 0]
        else:
            lower[START] = 0
        new_keys = renumbered[histories[kept]] * size + keys[kept] % size
        model.orders.append(Order(new_keys, lower[kept], np.ones(len(new_keys))))
        renumbered = np.where(kept, kept.cumsum() - 1, -1)
    return model

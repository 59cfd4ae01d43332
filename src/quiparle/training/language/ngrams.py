"""A back-off model as sorted arrays: estimated by modified Kneser-Ney, asked, mixed and pruned."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from quiparle.core.arrays import Floats, Ints

MARKERS = ("<s>", "</s>", "<unk>")
START, END, UNKNOWN = range(3)


@dataclass(frozen=True)
class Order:
    """An n-gram's key is its history's place in the order below, times the number of words, plus its word."""

    keys: Ints
    probabilities: Floats
    back_offs: Floats


@dataclass(frozen=True)
class Ngrams:
    """`words` begin with the markers, and every one has a unigram. N-grams are rows of their numbers."""

    words: Sequence[str]
    orders: list[Order]

    def grams(self, length: int) -> Ints:
        columns, places = [], np.arange(len(self.orders[length - 1].keys))
        for order in self.orders[length - 1 :: -1]:
            places, words = np.divmod(order.keys[places], len(self.words))
            columns.append(words.astype(np.int32))
        return np.stack(columns[::-1], axis=1)

    def keys(self, grams: Ints) -> Ints:
        """Negative for those whose history is not in the model."""
        return self.find(grams[:, :-1]) * len(self.words) + grams[:, -1]

    def find(self, grams: Ints) -> Ints:
        """The place of each in its order, or -1."""
        if grams.shape[1] < 2:
            return grams.sum(axis=1, dtype=np.int64)
        known, keys = self.orders[grams.shape[1] - 1].keys, self.keys(grams)
        places = np.searchsorted(known, keys)
        return np.where(np.append(known, 0)[places] == keys, np.where(places < len(known), places, -1), -1)

    def probabilities(self, grams: Ints) -> Floats:
        """Of each last word, given the ones before it."""
        grams = grams[:, -len(self.orders) :]
        places = self.find(grams)
        found = np.append(self.orders[grams.shape[1] - 1].probabilities, 0)[places]
        if (missing := places < 0).any():
            found[missing] = self._backed_off(grams[missing])
        return found

    def _backed_off(self, grams: Ints) -> Floats:
        weights = np.append(self.orders[grams.shape[1] - 2].back_offs, 1)[self.find(grams[:, :-1])]
        return weights * self.probabilities(grams[:, 1:])

    def extend(self, keys: Ints, probabilities: Floats) -> None:
        """Add an order, and give its histories the back-off weights that make each distribution sum to 1."""
        if not self.orders:
            self.orders.append(Order(keys, probabilities / probabilities.sum(), np.ones(len(keys))))
            return
        weights, histories = self.orders[-1].back_offs, keys // len(self.words)
        self.orders.append(Order(keys, probabilities, np.ones(len(keys))))
        lower = self.probabilities(self.grams(len(self.orders))[:, 1:])
        left, unclaimed = (1 - np.bincount(histories, mass, len(weights)) for mass in (probabilities, lower))
        weights[:] = np.maximum(left, 1e-9) / np.maximum(unclaimed, 1e-9)


def windows(tokens: Ints, length: int) -> Ints:
    """Each word and sentence end of a text, with what comes before it."""
    padded = np.concatenate([np.full(length - 1, END), tokens])
    return sliding_window_view(padded, length)[tokens != START]


def perplexity(probabilities: Floats) -> float:
    return float(np.exp(-np.log(np.maximum(probabilities, 1e-99)).mean()))


def fit_weights(probabilities: Floats) -> Floats:
    """The mixture of models that makes a text likeliest, from their probabilities [word, model] of it."""
    weights = np.full(probabilities.shape[1], 1 / probabilities.shape[1])
    for _ in range(200):
        shares = probabilities * weights + 1e-99
        before, weights = weights, (shares / shares.sum(axis=1, keepdims=True)).mean(axis=0)
        if np.abs(weights - before).max() < 1e-5:
            break
    return weights


def interpolated(models: Sequence[Ngrams], weights: Floats, order: int) -> Ngrams:
    """One model with the n-grams of all, each as likely as in their mixture. They have the same words."""
    mixed = Ngrams(models[0].words, [])
    for length in range(1, min(order, max(len(model.orders) for model in models)) + 1):
        every = np.concatenate([model.grams(length) for model in models if len(model.orders) >= length])
        keys, first = np.unique(mixed.keys(every), return_index=True)
        mixed.extend(keys, weights @ np.stack([model.probabilities(every[first]) for model in models]))
    return mixed


def pruned(model: Ngrams, size: int) -> Ngrams:
    """With about `size` n-grams besides unigrams: those whose loss would cost the most likelihood."""
    if sum(len(order.keys) for order in model.orders[1:]) <= size:
        return model
    count, joint, worth = len(model.words), model.orders[0].probabilities.copy(), list[Floats]()
    joint[START] = joint[END]
    for length, order in enumerate(model.orders[1:], 2):
        joint = joint[order.keys // count] * order.probabilities
        worth.append(joint * np.log(order.probabilities / model._backed_off(model.grams(length))))
    for lower, higher, order in zip(worth[-2::-1], worth[:0:-1], model.orders[:1:-1], strict=True):
        np.maximum.at(lower, order.keys // count, higher)  # an n-gram needs its history
    least, smaller = np.sort(np.concatenate(worth))[-size], Ngrams(model.words, [])
    smaller.extend(model.orders[0].keys, model.orders[0].probabilities)
    for length, (order, value) in enumerate(zip(model.orders[1:], worth, strict=True), 2):
        smaller.extend(smaller.keys(model.grams(length)[value >= least]), order.probabilities[value >= least])
    return smaller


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

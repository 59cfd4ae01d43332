"""Decoding of many stretches at once.

The search is greedy wherever the model is sure. Where it hesitates, the few likeliest drafts go on side by
side until they agree again, which gives most of what a beam search gives for a fraction of its cost.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.arrays import Floats
from quiparle.transcription.whisper.memory import Memory
from quiparle.transcription.whisper.network import Decoder, Network
from quiparle.transcription.whisper.tokens import Tokens
from quiparle.transcription.whisper.windows import Stretch

_STRETCHES_AT_ONCE = 32
_DRAFTS = 3
_BEHIND = 1.0  # in log probability, past which a draft is given up
_AGREEMENT = 2  # tokens
_LOOP_TOKENS = 16
_LOOP_REPEATS = 3
_LAST_SOUND = 10  # frames: less than a word
_SAME_PLACE = 3  # frames


@dataclass(frozen=True, eq=False)
class Draft:
    """The tokens written for a stretch, the mark that ended them included, and the focus for each.

    `opening` comes before them: the time at which the stretch begins, or the mark of a text without times.
    """

    stretch: Stretch
    opening: int
    tokens: tuple[int, ...] = ()
    probabilities: tuple[float, ...] = ()
    focus: tuple[Floats, ...] = ()
    places: tuple[int, ...] = ()  # the frame where each focus peaks

    @property
    def score(self) -> float:
        return sum(map(math.log, self.probabilities))

    @property
    def written(self) -> tuple[int, ...]:
        return self.opening, *self.tokens

    @property
    def heard_all(self) -> bool:
        return bool(self.stretch.sound[self.places[-1] :].sum() < _LAST_SOUND)

    def then(self, token: int, probability: float, focus: Floats) -> "Draft":
        tokens, probabilities = (*self.tokens, token), (*self.probabilities, probability)
        places = (*self.places, int(focus.argmax()))
        return Draft(self.stretch, self.opening, tokens, probabilities, (*self.focus, focus), places)

    def ended_by(self, token: int, index: int) -> "Draft":
        """The draft with `token` in place of everything from `index` on."""
        kept = slice(index + 1)
        tokens = (*self.tokens[:index], token)
        return Draft(
            self.stretch, self.opening, tokens, self.probabilities[kept], self.focus[kept], self.places[kept]
        )


def softmax(logits: Floats) -> Floats:
    # The floor keeps out subnormal numbers, which are slow.
    weights = np.exp(np.maximum(logits - logits.max(axis=-1, keepdims=True), -60))
    return weights / weights.sum(axis=-1, keepdims=True)


def loop_start(tokens: Sequence[int]) -> int | None:
    """If the tokens end by going round and round, where the second round begins."""
    for period in range(1, len(tokens) // _LOOP_REPEATS + 1):
        length = max(_LOOP_TOKENS, _LOOP_REPEATS * period)
        if length <= len(tokens) and tokens[-length:-period] == tokens[period - length :]:
            return len(tokens) - length + period
    return None


def rereading_start(tokens: Sequence[int], places: Sequence[int]) -> int | None:
    """If the last two tokens were already written for the same frames, where that second reading begins.

    A speaker who repeats some words says them at other frames.
    """
    last = len(tokens) - 2
    for first in range(last - 1):
        if (
            tokens[first : first + 2] == tokens[last:]
            and all(abs(places[first + step] - places[last + step]) <= _SAME_PLACE for step in (0, 1))
            and max(places[first:last]) > places[last] + _LAST_SOUND
        ):
            while first and tokens[first - 1] == tokens[last - 1]:
                first, last = first - 1, last - 1
            return last
    return None


def _likeliest(drafts: Sequence[tuple[Draft, int]]) -> list[tuple[Draft, int]]:
    """The best few, best first, of drafts with their parents. Of those that end alike, only the best."""
    ranked = sorted(drafts, key=lambda pair: -pair[0].score)
    floor = ranked[0][0].score - _BEHIND
    endings: dict[tuple[int, ...], tuple[Draft, int]] = {}
    for draft, parent in ranked:
        if draft.score >= floor:
            endings.setdefault(draft.tokens[-_AGREEMENT:], (draft, parent))
    return list(endings.values())[:_DRAFTS]


class Search:
    def __init__(self, network: Network, tokens: Tokens, audio: Memory) -> None:
        self._network, self._tokens, self._audio = network, tokens, audio
        listed = network.checkpoint.settings.get("suppress_tokens") or tokens.annotations()
        marks = range(tokens.end + 1, tokens.first_time)
        self._suppressed = np.array([*(token for token in listed if token < tokens.end), *marks])

    def first_impressions(self, stretches: Sequence[Stretch]) -> list[tuple[Floats, float]]:
        """For each stretch, the probability of each language, and that nobody speaks."""
        decoder = Decoder(self._network, self._audio, [stretch.frames for stretch in stretches])
        languages = list(self._tokens.languages.values()) or [self._tokens.untimed]
        return [
            (softmax(logits[languages]), float(softmax(logits)[self._tokens.no_speech]))
            for logits, _ in decoder.step([self._tokens.start] * len(stretches))
        ]

    def write(self, stretches: Sequence[Stretch], prefixes: Sequence[list[int]]) -> list[Draft]:
        drafts: dict[int, Draft] = {}
        # Texts of like length go together, so that few steps are taken for the last ones alone.
        order = sorted(range(len(stretches)), key=lambda index: -stretches[index].own)
        for some in np.array_split(order, math.ceil(len(order) / _STRETCHES_AT_ONCE)):
            written = self._write([stretches[index] for index in some], [prefixes[index] for index in some])
            drafts.update(zip(some.tolist(), written, strict=True))
        return [drafts[index] for index in range(len(stretches))]

    def _write(self, stretches: Sequence[Stretch], prefixes: Sequence[list[int]]) -> list[Draft]:
        decoder = Decoder(self._network, self._audio, [stretch.frames for stretch in stretches])
        decoder.prime([prefix[:-1] for prefix in prefixes])
        room = len(self._network.token_positions) - max(map(len, prefixes)) + 1
        finished: dict[Stretch, list[Draft]] = {stretch: [] for stretch in stretches}
        live = [Draft(stretch, prefix[-1]) for stretch, prefix in zip(stretches, prefixes, strict=True)]
        while live:
            longer: dict[Stretch, list[tuple[Draft, int]]] = defaultdict(list)
            predictions = decoder.step([draft.written[-1] for draft in live])
            for parent, (draft, (logits, focus)) in enumerate(zip(live, predictions, strict=True)):
                own = focus[: draft.stretch.own].copy()
                choices = self._choices(draft, logits)
                longer[draft.stretch] += [(draft.then(*choice, own), parent) for choice in choices]
            going = [
                pair
                for stretch, drafts in longer.items()
                for pair in self._sift(drafts, finished[stretch], room)
            ]
            live = [draft for draft, _ in going]
            decoder.keep([parent for _, parent in going])
        return [
            max(drafts, key=lambda draft: draft.score / len(draft.tokens)) for drafts in finished.values()
        ]

    def _choices(self, draft: Draft, logits: Floats) -> list[tuple[int, float]]:
        """The likeliest tokens under Whisper's rules: time marks come in pairs, between texts, in order."""
        end, first_time = self._tokens.end, self._tokens.first_time
        written = (first_time, *draft.written)
        logits[self._suppressed] = logits[first_time : max(written)] = -np.inf
        if draft.opening < first_time:
            logits[first_time:] = -np.inf
        elif written[-1] >= first_time:
            logits[slice(first_time, None) if written[-2] >= first_time else slice(end)] = -np.inf
        probabilities = softmax(logits)
        times = probabilities[first_time:]
        if len(times):  # the likeliest time stands for them all
            likeliest, total = times.argmax(), times.sum()
            times[:], times[likeliest] = 0, total
        likely = np.flatnonzero(probabilities >= probabilities.max() * math.exp(-_BEHIND))
        best = likely[np.argsort(-probabilities[likely])[:_DRAFTS]]
        return [(int(token), float(probabilities[token])) for token in best]

    def _sift(
        self, drafts: list[tuple[Draft, int]], finished: list[Draft], room: int
    ) -> list[tuple[Draft, int]]:
        """The drafts of one stretch that go on. None does once the likeliest has ended."""
        going = []
        for rank, (draft, parent) in enumerate(_likeliest(drafts)):
            if not (ended := self._ended(draft, room)):
                going.append((draft, parent))
            elif not rank or draft.heard_all:
                finished.append(ended)
                if not rank:
                    break
        return going

    def _ended(self, draft: Draft, room: int) -> Draft | None:
        end = self._tokens.end
        text = [index for index, token in enumerate(draft.tokens) if token < end]
        tokens, places = [draft.tokens[index] for index in text], [draft.places[index] for index in text]
        if again := loop_start(tokens) or rereading_start(tokens, places):
            while again > 1 and places[again - 1] >= len(draft.stretch.sound):  # written for no sound at all
                again -= 1
            return draft.ended_by(end, text[again])
        if len(draft.tokens) >= min(room, draft.stretch.own):
            return draft.ended_by(end, len(draft.tokens) - 1)
        # In a shared window more speech follows, so the model may not end by itself.
        return draft if draft.tokens[-1] == end or (draft.tokens[-1] > end and draft.heard_all) else None

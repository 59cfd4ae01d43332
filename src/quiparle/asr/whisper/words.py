"""From tokens, and the cross-attention of each, to timed words."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from quiparle.asr.whisper.checkpoint import FRAME_SAMPLES
from quiparle.asr.whisper.search import Hypothesis
from quiparle.asr.whisper.tokens import Tokens
from quiparle.asr.whisper.windows import Slot
from quiparle.audio import SAMPLE_RATE
from quiparle.core.arrays import Flags, Floats, Ints, smoothed
from quiparle.core.frames import flagged, joined, runs
from quiparle.core.result import Word
from quiparle.core.text import UNSPACED
from quiparle.stats.viterbi import viterbi

SECONDS = FRAME_SAMPLES / SAMPLE_RATE
_PAUSE = 15  # frames: longer than any silence inside a word
_DROPPED = 35
_UNSPACED = re.compile(f"[{UNSPACED}]")
_OPENING = {"Ps", "Pi"}


@dataclass(frozen=True)
class Spelt:
    """A word with its punctuation, and the tokens that spell its letters."""

    text: str
    tokens: list[int]


def _characters(spellings: Sequence[bytes]) -> list[Spelt]:
    """Tokens in the smallest groups that hold whole characters."""
    groups: list[list[int]] = []
    for index, spelling in enumerate(spellings):
        if groups and spelling and spelling[0] & 0xC0 == 0x80:
            groups[-1].append(index)
        elif spelling:
            groups.append([index])
    texts = (b"".join(spellings[index] for index in group).decode(errors="ignore") for group in groups)
    return [Spelt(text, group) for text, group in zip(texts, groups, strict=True) if text]


def _is_spoken(text: str) -> bool:
    return any(character.isalnum() for character in text)


def _begins_word(before: str, text: str) -> bool:
    if not _is_spoken(before):
        return False
    if not _is_spoken(text):
        mark = text.strip()[:1]
        opens = bool(mark) and (mark in "¿¡" or unicodedata.category(mark) in _OPENING)
        leans_right = text[0].isspace() and not text[-1].isspace() and mark in "\"'$€£#"
        return opens or leans_right
    if unicodedata.category(text[0]).startswith("M"):
        return False
    return (
        text[0].isspace()
        or before[-1].isspace()
        or bool(_UNSPACED.match(text) or _UNSPACED.match(before[-1]))
    )


def spell_words(spellings: Sequence[bytes]) -> list[Spelt]:
    """Words end at spaces or, in scripts that have none, with each token. Marks, spelt b"", are left out."""
    words: list[Spelt] = []
    for part in _characters(spellings):
        if not words or _begins_word(words[-1].text, part.text):
            words.append(Spelt("", []))
        spoken = part.tokens if _is_spoken(part.text) else []
        words[-1] = Spelt(words[-1].text + part.text, words[-1].tokens + spoken)
    return [Spelt(" ".join(word.text.split()), word.tokens) for word in words if word.tokens]


def token_edges(attention: Floats) -> Ints:
    """The frame at which each token begins, then the number of frames, given attention [token, frame].

    The tokens follow one another, a frame at least each, along the path that gathers the most attention.
    """
    tokens = len(attention)
    scores = smoothed(attention.T, 3)
    scores /= np.linalg.norm(scores, axis=1, keepdims=True) + 1e-9
    scores[0, 1:] = scores[-1, :-1] = -1e6
    transitions = np.where(np.eye(tokens) + np.eye(tokens, k=1), 0, -np.inf)
    return np.searchsorted(viterbi(scores, transitions), np.arange(tokens + 1))


def timed_words(hypothesis: Hypothesis, tokens: Tokens, speaker: str) -> list[Word]:
    """Times are seconds from the first frame of the batch."""
    spelt = spell_words([tokens.spell(token) if token < tokens.end else b"" for token in hypothesis.tokens])
    if not spelt:
        return []
    slot, edges = hypothesis.slot, token_edges(np.array(hypothesis.attention))
    words = []
    for word in spelt:
        first, stop = edges[word.tokens[0]], edges[word.tokens[-1] + 1]
        first, stop = _main_sound(slot.sound[first:stop], stop - first) + first + slot.first
        confidence = float(np.mean([hypothesis.probabilities[index] for index in word.tokens]))
        words.append(Word(int(first) * SECONDS, int(stop) * SECONDS, word.text, speaker, confidence))
    return words


def _main_sound(sound: Flags, frames: int) -> Ints:
    """The path gives every pause to some token. This is what remains of a word's frames without them."""
    bursts = joined(runs(sound), _PAUSE)
    return bursts[np.argmax(np.diff(bursts))] if len(bursts) else np.array([0, frames])


def dropped(words: Sequence[Word], slot: Slot) -> list[Slot]:
    """The parts of a slot that hold sound enough for several words, and got none."""
    spans = np.rint(np.array([(word.start, word.end) for word in words]).reshape(-1, 2) / SECONDS).astype(int)
    spans -= slot.first
    # Skipped speech is often aligned with the word next to it, which cannot be as long as that.
    spans[:, 1] = np.minimum(
        spans[:, 1], spans[:, 0] + np.array([_longest(word.text) for word in words], int)
    )
    free = runs(~flagged(spans, len(slot.sound))).tolist()
    return [slot.part(first, stop) for first, stop in free if slot.sound[first:stop].sum() >= _DROPPED]


def _longest(text: str) -> int:
    """Frames. A figure or a Chinese character takes far longer to say than a letter."""
    return 25 + sum(25 if character.isdigit() or _UNSPACED.match(character) else 5 for character in text)

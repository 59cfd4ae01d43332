"""The phones, and the files in which Kaldi is told about them and about the words that they spell."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from quiparle.asr.kaldi.model import SILENCE
from quiparle.asr.kaldi.steps import StepCache
from quiparle.training.language.words import FILLERS
from quiparle.training.recogniser.pronunciations import Lexicon, Phones

_PLACES = ("begin", "internal", "end", "singleton")
_SPEECH = [[0, 1], [1, 2], [2, 3]]  # the states that may follow each state
_NOT_SPEECH = [[0, 1, 2, 3], [1, 2, 3, 4], [1, 2, 3, 4], [1, 2, 3, 4], [4, 5]]
_HALF = f"{math.log(2):.4f}"


def _base(phone: str) -> str:
    """Without the digits that mark stress or tone."""
    return re.sub(r"(?<=\D)\d+$", "", phone)


def _lines(rows: Iterable[Iterable[object]]) -> str:
    return "".join(" ".join(map(str, row)) + "\n" for row in rows)


def _entry(phones: Iterable[int], successors: list[list[int]]) -> str:
    states = "".join(
        f"<State> {state} <PdfClass> {state} "
        + "".join(f"<Transition> {to} {1 / len(following)} " for to in following)
        + "</State>\n"
        for state, following in enumerate(successors)
    )
    last = f"<State> {len(successors)} </State>"
    return f"<TopologyEntry>\n<ForPhones>\n{_lines([phones])}</ForPhones>\n{states}{last}\n</TopologyEntry>\n"


@dataclass(frozen=True)
class Spelling:
    """A lexicon as Kaldi's files: the words' numbers, and the transducer from phones to words."""

    numbers: dict[str, int]
    words: str
    transducer: str
    marks: str
    """Lists the symbols that tell homophones apart and stand for backing off."""


class PhoneSet:
    """The phones of the transcripts' words. Each has a number for each place in a word."""

    def __init__(self, lexicon: Lexicon) -> None:
        heard = {phone for variants in lexicon.values() for phones in variants for phone in phones}
        self._numbers = {("", "nonword"): SILENCE}
        for filler in sorted(heard.intersection(FILLERS)):
            self._numbers[filler, "singleton"] = len(self._numbers) + 1
        self._not_speech = list(self._numbers.values())
        self._families: dict[str, list[int]] = defaultdict(list)
        self._stand_ins: dict[str, str] = {}
        for phone in sorted(heard.difference(FILLERS)):
            self._stand_ins.setdefault(_base(phone), phone)
            for place in _PLACES:
                self._numbers[phone, place] = len(self._numbers) + 1
                self._families[_base(phone)].append(len(self._numbers))
        self._stand_ins |= {phone: phone for phone in heard}

    def topology(self) -> str:
        speech = range(len(self._not_speech) + 1, len(self._numbers) + 1)
        return f"<Topology>\n{_entry(speech, _SPEECH)}{_entry(self._not_speech, _NOT_SPEECH)}</Topology>\n"

    def families(self) -> str:
        """The phones that start out with the same model: one sound, whatever its place and stress."""
        return _lines([*([number] for number in self._not_speech), *self._families.values()])

    def roots(self) -> str:
        alone = (["not-shared not-split", number] for number in self._not_speech)
        return _lines([*alone, *(["shared split", *family] for family in self._families.values())])

    def questions(self) -> str:
        """What a tree may ask besides which sounds are alike: the place in the word, and stress or tone."""
        answers = defaultdict(list)
        for (phone, place), number in list(self._numbers.items())[len(self._not_speech) :]:
            answers[place].append(number)
            answers[phone.removeprefix(_base(phone))].append(number)
        return _lines([self._not_speech, *answers.values()])

    def boundaries(self) -> str:
        return _lines((number, place) for (_, place), number in self._numbers.items())

    def _numbered(self, phones: Phones) -> tuple[int, ...] | None:
        known = [self._stand_ins.get(phone) or self._stand_ins.get(_base(phone)) for phone in phones]
        places = ["begin", *["internal"] * (len(phones) - 2), "end"] if len(phones) > 1 else ["singleton"]
        if not all(known):
            return None
        return tuple(self._numbers[str(phone), place] for phone, place in zip(known, places, strict=True))

    def can_say(self, variants: Sequence[Phones]) -> bool:
        return any(map(self._numbered, variants))

    def spelling(self, steps: StepCache, lexicon: Lexicon) -> Spelling:
        """State 1 lies between words; half of the words reach it through state 2, which is a silence."""
        names = ["<eps>", *lexicon, "<unk>", "<s>", "</s>", "#0"]
        numbers = {word: number for number, word in enumerate(names)}
        entries = [
            (word, phones)
            for word, variants in lexicon.items()
            for phones in dict.fromkeys(map(self._numbered, variants))
            if phones
        ]
        back_off = len(self._numbers) + 1
        homophones, met = Counter(phones for _, phones in entries), Counter[tuple[int, ...]]()
        arcs: list[tuple[object, ...]] = [(0, 1, 0, 0, _HALF), (0, 2, 0, 0, _HALF), (2, 1, SILENCE, 0)]
        arcs += [(1, 1, back_off, numbers["#0"]), (1,)]
        states = 2
        for word, phones in entries:
            met[phones] += 1
            *most, last = (*phones, back_off + met[phones]) if homophones[phones] > 1 else phones
            state, output = 1, numbers[word]
            for phone in most:
                states += 1
                arcs.append((state, states, phone, output))
                state, output = states, 0
            arcs += [(state, end, last, output, _HALF) for end in (1, 2)]
        compiled = steps.make(
            f"fstcompile {steps.write(_lines(arcs))} | fstarcsort --sort_type=olabel > @/fst"
        )
        marks = _lines([back_off + mark] for mark in range(max(homophones.values()) + 1))
        return Spelling(numbers, steps.write(_lines(numbers.items())), f"{compiled}/fst", steps.write(marks))

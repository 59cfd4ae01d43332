"""Speech, music, gender and band, by time."""

from collections import defaultdict
from dataclasses import dataclass, fields

from quiparle.core import StrPath
from quiparle.core.result import KINDS, Result, genders, has_bands, heard
from quiparle.core.timeline import sweep
from quiparle.scoring.pairs import Pair, Results, pair_up
from quiparle.scoring.report import Counts, Report, share

FORMATS = ("tsv", "etf", "seg", "mdtm", "rttm")


@dataclass(frozen=True)
class EventScore(Counts):
    """Seconds: of each kind in the reference, `found` by the hypothesis, and in both (`right`)."""

    speech: float
    speech_found: float
    speech_right: float
    music: float
    music_found: float
    music_right: float
    music_only: float
    music_only_in_turns: float
    speech_called_music: float
    gender_judged: float
    gender_right: float
    band_judged: float
    band_right: float

    @property
    def speech_precision(self) -> float | None:
        return share(self.speech_right, self.speech_found)

    @property
    def speech_recall(self) -> float | None:
        return share(self.speech_right, self.speech)

    @property
    def speech_f1(self) -> float | None:
        return share(2 * self.speech_right, self.speech + self.speech_found)

    @property
    def music_precision(self) -> float | None:
        return share(self.music_right, self.music_found)

    @property
    def music_recall(self) -> float | None:
        return share(self.music_right, self.music)

    @property
    def music_f1(self) -> float | None:
        return share(2 * self.music_right, self.music + self.music_found)

    @property
    def music_given_to_speakers(self) -> float | None:
        """The share of music without speech that lies in somebody's turn."""
        return share(self.music_only_in_turns, self.music_only)

    @property
    def speech_lost_to_music(self) -> float | None:
        """The share of speech in which the hypothesis has music and no speech."""
        return share(self.speech_called_music, self.speech)

    @property
    def gender_accuracy(self) -> float | None:
        return share(self.gender_right, self.gender_judged)

    @property
    def band_accuracy(self) -> float | None:
        return share(self.band_right, self.band_judged)


def _layers(result: Result) -> list[list[tuple[float, float, str | None]]]:
    gender = genders(result)
    return [
        [(*times, kind) for kind in KINDS for times in heard(result, kind)],
        [(turn.start, turn.end, gender[turn.speaker]) for turn in result.turns],
        [(turn.start, turn.end, turn.band) for turn in result.turns] if has_bands(result) else [],
    ]


def _measure(pair: Pair) -> EventScore:
    seconds: dict[str, float] = defaultdict(float)
    regions = [(start, end, None) for start, end in pair.regions]
    for start, end, present in sweep(*_layers(pair.reference), *_layers(pair.hypothesis), regions):
        real, real_genders, real_bands, found, found_genders, found_bands, scored = present
        if not scored:
            continue
        time = end - start
        for kind in KINDS:
            seconds[kind] += time * (kind in real)
            seconds[f"{kind}_found"] += time * (kind in found)
            seconds[f"{kind}_right"] += time * (kind in real and kind in found)
        if real == ("music",):
            seconds["music_only"] += time
            seconds["music_only_in_turns"] += time * bool(found_genders)
        seconds["speech_called_music"] += time * ("speech" in real and found == ("music",))
        # Judged where the reference has one answer and the hypothesis has a turn: a miss is in the recall.
        for trait, truth, answers in (
            ("gender", real_genders, found_genders),
            ("band", real_bands, found_bands),
        ):
            if len(truth) == 1 and truth[0] and answers:
                seconds[f"{trait}_judged"] += time
                seconds[f"{trait}_right"] += time * (truth[0] in answers) / len(answers)
    return EventScore(*(seconds[field.name] for field in fields(EventScore)))


def score_events(
    reference: Results, hypothesis: Results, *, uem: StrPath | None = None
) -> Report[EventScore]:
    """No collar applies. Music under speech counts as music; a gender left open counts as wrong."""
    scores = {pair.name: _measure(pair) for pair in pair_up(reference, hypothesis, FORMATS, uem)}
    return Report("events", {}, EventScore.total(scores.values()), scores)

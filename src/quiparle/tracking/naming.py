"""Names for the clusters of a diarization, under LIUM's purity rule."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from quiparle.arrays import Floats, Ints
from quiparle.diarization.clusters import Cluster, Listener
from quiparle.diarization.count import Count
from quiparle.diarization.report import Voice
from quiparle.result import Result
from quiparle.stats.agglomeration import renumbered, summed
from quiparle.timeline import frames_of, joined, spans_of
from quiparle.tracking.gallery import Gallery
from quiparle.voiceprints.comparison import Calibration, probabilities
from quiparle.voiceprints.profile import BANDS

UNKNOWN = -1
_LOOKS = 8
PURE = 0.8
_SHORTLIST = 4
_LAG = 0.5
_LEANING = 2.0
_DISSENT = 3.0
"""The log likelihood ratio by which a segment must prefer another identity to its cluster's."""

_APART = 4.0
"""The log likelihood ratio by which a name must fit a part of a cluster better than the rest."""


def examined(clusters: Sequence[Cluster], listener: Listener) -> list[Cluster]:
    """The clusters, with segments for those that had none."""
    found = list(clusters)
    # A turn too short for a whole frame still belongs to somebody.
    bare = {
        place: frames if len(frames := frames_of(joined(cluster.spans, 1))) else np.zeros(1, int)
        for place, cluster in enumerate(clusters)
        if not cluster.segments
    }
    for place, segments in zip(bare, listener.samples(list(bare.values()), _LOOKS), strict=True):
        found[place] = replace(found[place], segments=segments)
    return found


def _identities(log_ratios: Floats, threshold: float) -> tuple[Ints, Floats]:
    """For each row, the likeliest person or UNKNOWN, and that person's probability."""
    chances = probabilities(log_ratios, log_ratios.shape[1])
    best = chances.max(axis=1)
    return np.where(best >= threshold, chances.argmax(axis=1), UNKNOWN), best


def _bands(profiles: Floats) -> Ints:
    return profiles[:, :, 0].argmax(axis=1)


def _behind(ratios: Floats, best: Floats) -> Floats:
    """Log ratios less a part of what they lag behind the best."""
    return ratios - _LAG * np.maximum(best - ratios, 0)


class _Identifier:
    """Identifies the voices of one recording, whose clusters have those profiles."""

    def __init__(
        self, profiles: Floats, gallery: Gallery, calibration: Calibration, threshold: float
    ) -> None:
        self._known, self._compare, self._threshold = gallery.profiles, calibration.log_ratios, threshold
        ratios = self._compare(profiles, self._known, cohort=True)
        self._best = self._raised(np.full((len(BANDS), len(self._known)), -np.inf), ratios, profiles)
        self.ratios = self._tempered(ratios, profiles)

    def _raised(self, best: Floats, ratios: Floats, profiles: Floats) -> Floats:
        """[band, person]: the log ratio of the surest voice with each name, these voices included."""
        best, people = best.copy(), _identities(ratios, max(self._threshold, 0.5))[0]
        rows = np.flatnonzero(people != UNKNOWN)
        np.maximum.at(best, (_bands(profiles)[rows], people[rows]), ratios[rows, people[rows]])
        return best

    def _tempered(self, ratios: Floats, profiles: Floats) -> Floats:
        """Whoever shares a microphone with an enrolled clip scores high, but far below its speaker."""
        return _behind(ratios, self._raised(self._best, ratios, profiles)[_bands(profiles)])

    def segments(self, cluster: Cluster, ratios: Floats, person: int) -> tuple[Ints, Floats]:
        """Each segment's person and confidence, given the cluster's log ratios and its person.

        A segment is too short to prove an identity alone. It votes for one, and those that agree are
        identified together. Picking the segments that resemble someone flatters any voice, so the name
        holds only if it fits them clearly better than the rest of the cluster.
        """
        profiles = np.stack([segment.profile for segment in cluster.segments])
        evidence = self._compare(profiles, self._known[np.argsort(-ratios)[:_SHORTLIST]])
        if person != UNKNOWN:
            evidence[:, 0] = _behind(evidence[:, 0], evidence[:, 0].max()) + _DISSENT
        votes = renumbered(np.column_stack([evidence, np.zeros(len(profiles))]).argmax(axis=1))
        usual = np.full(len(votes), person), np.full(len(votes), probabilities(ratios, len(ratios))[person])
        if not votes.any():
            return usual
        parts = summed(profiles, votes)
        own = self._tempered(self._compare(parts, self._known, cohort=True), parts)
        people, confidences = _identities(own, self._threshold)
        rests = np.stack([np.delete(parts, part, axis=0).sum(axis=0) for part in range(len(parts))])
        elsewhere = self._compare(rests, self._known[people]).diagonal()
        apart = np.where(people == UNKNOWN, own[:, person] < 0, elsewhere < own.max(axis=1) - _APART)
        surest, one_name = confidences.argmax(), len(set(people.tolist()) - {UNKNOWN}) == 1
        if person == UNKNOWN and one_name and apart[surest] and elsewhere[surest] > _LEANING:
            votes[:] = surest  # one voice, heard well in places and badly in others
        apart = apart[votes]
        return np.where(apart, people[votes], usual[0]), np.where(apart, confidences[votes], usual[1])


def _split(cluster: Cluster, people: Ints, confidences: Floats, names: Sequence[str]) -> list[Voice]:
    """Each frame goes with the segment that it lies in or nearest to."""
    frames = frames_of(joined(cluster.spans, 1))
    heard = np.concatenate([segment.frames for segment in cluster.segments])
    order = np.argsort(heard)
    owners = np.repeat(people, [len(segment.frames) for segment in cluster.segments])[order]
    nearest = owners[np.searchsorted((heard[order][1:] + heard[order][:-1]) / 2, frames)]
    return [
        Voice(spans_of(frames[nearest == person]))
        if person == UNKNOWN
        else Voice(
            spans_of(frames[nearest == person]), names[person], float(confidences[people == person].mean())
        )
        for person in np.unique(nearest)
    ]


def merged_by_name(voices: Sequence[Voice]) -> list[Voice]:
    """One voice for each name. The anonymous ones stay apart: being unknown makes no two voices alike."""
    by_name: dict[str, list[Voice]] = {}
    for voice in voices:
        if voice.name is not None:
            by_name.setdefault(voice.name, []).append(voice)
    merged = [voice for voice in voices if voice.name is None]
    for name, parts in by_name.items():
        durations = [np.diff(part.spans).sum() for part in parts]
        confidence = float(np.average([part.confidence or 0 for part in parts], weights=durations))
        merged.append(Voice(np.concatenate([part.spans for part in parts]), name, confidence))
    return merged


def named(
    clusters: Sequence[Cluster],
    listener: Listener,
    gallery: Gallery,
    calibration: Calibration,
    threshold: float,
    count: Count,
    split_below: float = PURE,
) -> list[Voice]:
    """A pure cluster takes its identity, a mixed one is split by its segments', and others stay anonymous."""
    clusters = examined(clusters, listener)
    identifier = _Identifier(
        np.stack([cluster.profile for cluster in clusters]), gallery, calibration, threshold
    )
    ratios = identifier.ratios
    whole: list[Voice] = []
    voices: list[Voice] = []
    for cluster, row, person, confidence in zip(
        clusters, ratios, *_identities(ratios, threshold), strict=True
    ):
        people, confidences = identifier.segments(cluster, row, person)
        purity = np.average(people == person, weights=[len(segment.frames) for segment in cluster.segments])
        known = person != UNKNOWN and purity > PURE
        whole.append(
            Voice(cluster.spans, gallery.names[person], float(confidence)) if known else Voice(cluster.spans)
        )
        voices += _split(cluster, people, confidences, gallery.names) if purity < split_below else whole[-1:]
    for choice in merged_by_name(voices), merged_by_name(whole):
        if min(count.fewest, len(clusters)) <= len(choice) <= (count.most or len(choice)):
            return choice
    # The user counted more people than the names allow, so each name stays with its surest cluster.
    surest = {voice.name: voice for voice in sorted(whole, key=lambda voice: voice.confidence or 0)}
    return [voice if surest[voice.name] is voice else Voice(voice.spans) for voice in whole]


def only(result: Result, who: Collection[str]) -> Result:
    """The result without the speakers who have none of those names."""
    speakers = tuple(speaker for speaker in result.speakers if speaker.name in who)
    kept = {speaker.id for speaker in speakers}
    return replace(
        result, speakers=speakers, turns=tuple(turn for turn in result.turns if turn.speaker in kept)
    )

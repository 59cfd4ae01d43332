"""The one naming path: names for the clusters of a recording, under LIUM's purity rule.

`diarize`, `transcribe`, `track` and `index` all call `named`. Where only a stored profile is left of each
cluster, its first step does the work: `Identifier`.
"""

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from quiparle.core.arrays import Floats, Ints, renumbered, summed
from quiparle.core.frames import duration_of, frames_of, joined, spans_of
from quiparle.core.options import PURITY, Options
from quiparle.core.result import BANDS, Result
from quiparle.speakers.clusters import Cluster
from quiparle.speakers.naming.calibration import Calibration, probabilities


@dataclass(frozen=True)
class Gallery:
    """The people who can be named."""

    names: tuple[str | None, ...]
    """None for a voice that a user told apart from one of them: it competes, and names nobody."""
    profiles: Floats
    """[person, band, voiceprint], all from one voice model."""

    clips: Callable[[int], Sequence[Floats]]
    """The samples that the person of a row was enrolled with."""

    def name(self, row: int) -> str | None:
        return None if row == UNKNOWN else self.names[row]


UNKNOWN = -1
_SHORTLIST = 4
_LAG = 0.5
_LEANING = 2.0
_DISSENT = 3.0
"""The log likelihood ratio by which a segment must prefer another identity to its cluster's."""

_APART = 4.0
"""The log likelihood ratio by which a name must fit a part of a cluster better than the rest."""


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


class Identifier:
    """Identifies the voices of one recording, whose clusters have those profiles."""

    def __init__(
        self, profiles: Floats, gallery: Gallery, calibration: Calibration, threshold: float
    ) -> None:
        self._known, self._compare, self._threshold = gallery.profiles, calibration.log_ratios, threshold
        ratios = self._compare(profiles, self._known, rivals=True)
        self._best = self._raised(np.full((len(BANDS), len(self._known)), -np.inf), ratios, profiles)
        self.ratios = self._tempered(ratios, profiles)
        self.people, self.confidences = _identities(self.ratios, threshold)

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
        own = self._tempered(self._compare(parts, self._known, rivals=True), parts)
        people, confidences = _identities(own, self._threshold)
        rests = np.stack([np.delete(parts, part, axis=0).sum(axis=0) for part in range(len(parts))])
        elsewhere = self._compare(rests, self._known[people]).diagonal()
        apart = np.where(people == UNKNOWN, own[:, person] < 0, elsewhere < own.max(axis=1) - _APART)
        surest, one_name = confidences.argmax(), len(set(people.tolist()) - {UNKNOWN}) == 1
        if person == UNKNOWN and one_name and apart[surest] and elsewhere[surest] > _LEANING:
            votes[:] = surest  # one voice, heard well in places and badly in others
        apart = apart[votes]
        return np.where(apart, people[votes], usual[0]), np.where(apart, confidences[votes], usual[1])


def _called(cluster: Cluster, person: int, confidence: float, gallery: Gallery) -> Cluster:
    name = gallery.name(person)
    return cluster if name is None else replace(cluster, name=name, confidence=float(confidence))


def _split(cluster: Cluster, people: Ints, confidences: Floats, gallery: Gallery) -> Iterator[Cluster]:
    """A cluster for each person. Each frame goes with the segment that it lies in or nearest to.

    cluster   ------------  ------------
    segments   AAA    AAA     BBB   AAA
    parts     AAAAAAAAAAAA  BBBBBBAAAAAA
    """
    frames = frames_of(joined(cluster.spans, 1))
    embedded = [frames_of(segment.spans) for segment in cluster.segments]
    order = np.argsort(heard := np.concatenate(embedded))
    owners = np.repeat(people, list(map(len, embedded)))[order]
    nearest = owners[np.searchsorted((heard[order][1:] + heard[order][:-1]) / 2, frames)]
    for person in np.unique(nearest):
        part = Cluster(
            spans_of(frames[nearest == person]), list(compress(cluster.segments, people == person))
        )
        yield _called(part, person, confidences[people == person].mean(), gallery)


def merged_by_name(clusters: Sequence[Cluster]) -> list[Cluster]:
    """One cluster for each name. The anonymous ones stay apart: being unknown makes no two voices alike."""
    by_name: dict[str, list[Cluster]] = {}
    for cluster in clusters:
        if cluster.name is not None:
            by_name.setdefault(cluster.name, []).append(cluster)
    merged = [cluster for cluster in clusters if cluster.name is None]
    for name, parts in by_name.items():
        durations = [duration_of(part.spans) for part in parts]
        confidence = float(np.average([part.confidence or 0 for part in parts], weights=durations))
        segments = [segment for part in parts for segment in part.segments]
        merged.append(Cluster(np.concatenate([part.spans for part in parts]), segments, name, confidence))
    return merged


def named(
    clusters: Sequence[Cluster], gallery: Gallery | None, calibration: Calibration, options: Options
) -> list[Cluster]:
    """A pure cluster takes its identity, a mixed one is split by its segments', and others stay anonymous.

    Every cluster must have segments. Several may get one name.
    """
    if not gallery or not clusters:
        return list(clusters)
    profiles = np.stack([cluster.profile for cluster in clusters])
    identifier = Identifier(profiles, gallery, calibration, options.threshold)
    split_below, count = PURITY if options.purity is None else options.purity, options.count
    whole: list[Cluster] = []
    split: list[Cluster] = []
    for cluster, ratios, person, confidence in zip(
        clusters, identifier.ratios, identifier.people, identifier.confidences, strict=True
    ):
        people, confidences = identifier.segments(cluster, ratios, person)
        purity = np.average(people == person, weights=[duration_of(one.spans) for one in cluster.segments])
        whole.append(_called(cluster, person if purity > PURITY else UNKNOWN, confidence, gallery))
        split += _split(cluster, people, confidences, gallery) if purity < split_below else whole[-1:]
    for choice in split, whole:
        if min(count.fewest, len(clusters)) <= len(merged_by_name(choice)) <= (count.most or len(choice)):
            return choice
    # The user counted more people than the names allow, so each name stays with its surest cluster.
    surest = {cluster.name: cluster for cluster in sorted(whole, key=lambda cluster: cluster.confidence or 0)}
    return [one if surest[one.name] is one else bare for one, bare in zip(whole, clusters, strict=True)]


def only(result: Result, who: Collection[str]) -> Result:
    """The result without the speakers who have none of those names."""
    speakers = tuple(speaker for speaker in result.speakers if speaker.name in who)
    kept = {speaker.id for speaker in speakers}
    return replace(
        result, speakers=speakers, turns=tuple(turn for turn in result.turns if turn.speaker in kept)
    )

"""Naming and its probabilities, on made-up voiceprints: person i points along axis i."""

from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from quiparle.core.arrays import unit
from quiparle.core.options import Options
from quiparle.speakers.clusters import Cluster, Segment
from quiparle.speakers.naming.calibration import Calibration, cohort_of, probabilities
from quiparle.speakers.naming.identification import Gallery, merged_by_name, named

ADA, BOB, STRANGER, OTHER = np.eye(4)
WEIGHTS = {"wide": [35, -13], "narrow": [28, -11], "across": [20, -8]}
CALIBRATION = Calibration(SimpleNamespace(normalised=lambda rows, band: unit(rows)), {"voiceprint": WEIGHTS})


def profile(voice, mass=1.0, band=0):
    both = np.zeros((2, 5), np.float32)
    both[band] = mass * np.r_[1, voice]
    return both


def cluster(start, *voices):
    """Two seconds of each voice."""
    edges = start + 200 * np.arange(len(voices) + 1)
    segments = [Segment(np.array([[a, a + 200]]), profile(v)) for a, v in zip(edges, voices, strict=False)]
    return Cluster(edges[None, [0, -1]], segments)


def names(*clusters, **options):
    gallery = Gallery(("Ada", "Bob"), np.stack([profile(ADA, 10), profile(BOB, 10)]), None)
    found = merged_by_name(named(clusters, gallery, CALIBRATION, Options(**options)))
    return sorted((cluster.spans.tolist(), cluster.name) for cluster in found)


def test_clusters_of_one_person_merge_and_strangers_stay_apart():
    clusters = cluster(0, ADA, ADA), cluster(400, STRANGER), cluster(600, ADA), cluster(800, STRANGER)
    assert names(*clusters) == [([[0, 400], [600, 800]], "Ada"), ([[400, 600]], None), ([[800, 1000]], None)]


def test_pure_cluster_takes_its_name_whole():
    assert names(cluster(0, *[ADA] * 9, BOB)) == [([[0, 2000]], "Ada")]


def test_cluster_of_two_people_is_split():
    assert names(cluster(0, ADA, ADA, BOB, BOB)) == [([[0, 400]], "Ada"), ([[400, 800]], "Bob")]


def test_stranger_in_a_known_persons_cluster_does_not_get_the_name():
    assert names(cluster(0, ADA, ADA, ADA, OTHER, OTHER)) == [([[0, 600]], "Ada"), ([[600, 1000]], None)]


def test_lookalike_is_not_named_beside_the_real_voice():
    lookalike = cluster(800, *[unit(ADA + 1.4 * STRANGER)] * 4)
    assert names(lookalike) == [([[800, 1600]], "Ada")]
    assert names(cluster(0, *[ADA] * 4), lookalike) == [([[0, 800]], "Ada"), ([[800, 1600]], None)]


def test_published_rule_leaves_a_middling_cluster_unchanged():
    assert names(cluster(0, ADA, ADA, ADA, BOB), purity=0.1) == [([[0, 800]], None)]


def test_names_respect_the_number_of_speakers_given():
    assert len(names(cluster(0, ADA, ADA, BOB, BOB), speakers=1)) == 1
    assert names(cluster(0, ADA, ADA), cluster(400, unit(ADA + OTHER)), speakers=2) == [
        ([[0, 400]], "Ada"),
        ([[400, 600]], None),
    ]


def test_more_speech_is_more_evidence_and_a_scrap_is_none():
    heard = np.stack([profile(ADA, mass) for mass in (0.001, 1, 10)])
    scrap, some, much = CALIBRATION.log_ratios(heard, profile(ADA, 10)[None])[:, 0]
    assert 0 < scrap < 1.5 < some < much


def test_a_microphone_that_everyone_shares_is_no_evidence():
    microphone, *voices = np.eye(8)
    known = np.zeros((6, 2, 9), np.float32)
    known[:, 0] = [10 * np.r_[1, unit(2 * voice + microphone)] for voice in voices[:6]]
    heard = np.zeros((2, 2, 9), np.float32)
    heard[:, 0] = known[0, 0], 10 * np.r_[1, unit(2 * voices[6] + microphone)]
    plain, (own, stranger) = (CALIBRATION.log_ratios(heard, known, rivals=on)[:, 0] for on in (False, True))
    assert stranger < plain[1] - 1.5 and own > 15
    assert CALIBRATION.log_ratios(heard, known[:2], rivals=True)[:, 0] == pytest.approx(plain)


def test_what_many_people_share_counts_for_less_against_their_cohort():
    random, accent = np.random.default_rng(0), np.eye(64)[0]
    voices = unit(unit(random.normal(size=(402, 64))) + np.resize([1, 1, -1, -1], 402)[:, None] * accent)
    prints = 10 * np.c_[np.ones(402), voices]
    normalised = replace(CALIBRATION, cohorts={"wide": cohort_of(prints[2:])})
    plain, (own, stranger) = (
        one.terms(prints[:2], prints[:1], "wide")[0][:, 0] for one in (CALIBRATION, normalised)
    )
    assert own == pytest.approx(plain[0]) and plain[1] > 0.3 and stranger < plain[1] - 0.2


def test_a_band_meets_its_like_or_else_the_other():
    known = np.stack([profile(BOB, 10) + profile(ADA, 10, band=1), profile(ADA, 10, band=1)])
    [[has_wide, only_narrow]] = CALIBRATION.log_ratios(profile(ADA, 10)[None], known)
    assert has_wide < 0 < only_narrow


def test_more_people_enrolled_take_more_evidence():
    chances = [probabilities(np.array([7.0]), enrolled)[0] for enrolled in (1, 58, 5000)]
    assert chances[0] > chances[1] > 0.8 > chances[2]


def test_two_equal_claims_name_nobody():
    assert probabilities(np.array([300.0, 300.0]), 2) == pytest.approx(1 / 3)

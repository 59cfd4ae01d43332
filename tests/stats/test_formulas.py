"""Each formula against a plain, slow statement of it."""

from itertools import combinations, product

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal

from quiparle.classic.bic import linear_clusters
from quiparle.classic.changes import glr_curve, highest_peaks, prominent_peaks
from quiparle.stats.agglomeration import agglomerate
from quiparle.stats.gaussian import Gaussians
from quiparle.stats.ivectors import Subspace, baum_welch
from quiparle.stats.mixture import Mixture
from quiparle.stats.viterbi import switching, viterbi

D = 4


def voice(count, seed, draw=0):
    shape = np.random.default_rng(seed)
    frames = np.random.default_rng([seed, draw]).normal(size=(count, D))
    return frames @ (3 * np.eye(D) + shape.normal(size=(D, D))) + 4 * shape.normal(size=D)


def plain_glr(first, second, full):
    def cost(frames):
        covariance = np.cov(frames.T, bias=True)
        return len(frames) * np.linalg.slogdet(covariance if full else np.diag(np.diag(covariance)))[1]

    return (cost(np.vstack([first, second])) - cost(first) - cost(second)) / 2


def sums(family, frames):
    return family.moments(frames).sum(axis=0)


@pytest.mark.parametrize(("full", "parameters"), [(True, (D + D * (D + 1) / 2) / 2), (False, D)])
def test_glr_and_local_bic(full, parameters):
    family, first, second = Gaussians(D, full), voice(300, 1), voice(200, 2)
    pair, glr = (sums(family, first), sums(family, second)), plain_glr(first, second, full)
    assert family.glr(*pair) == pytest.approx(glr, rel=1e-3)
    assert family.bic(*pair, penalty=2) == pytest.approx(glr - 2 * parameters * np.log(500), rel=2e-3)


def test_running_sums_give_the_glr_of_each_pair_of_windows():
    family, frames = Gaussians(D, True), np.vstack([voice(12_000, 1), voice(13_000, 2)])
    curve = glr_curve(family.moments(frames).reshape(2500, 10, -1).sum(axis=1), 25, family)
    for block in 25, 1190, 1200, 2024, 2025, 2475:
        at = 10 * block
        expected = plain_glr(frames[at - 250 : at], frames[at : at + 250], True)
        assert curve[block] == pytest.approx(expected, rel=1e-2)
    assert curve.argmax() == 1200


def test_a_peak_gives_way_to_a_higher_one_that_follows():
    assert highest_peaks(np.array([0, 3, 0, 5, 0, 0, 0, 2, 0, 1, 0.0]), spacing=3).tolist() == [3, 7]


def test_a_peak_must_rise_above_the_valleys_on_both_sides():
    assert prominent_peaks(np.array([0, 9, 0, 0, 8, 7.9, 8.1, 8, 0.0]), 0.5, spacing=1).tolist() == [1]


def test_linear_clustering_joins_neighbours_only():
    family = Gaussians(D, True)
    segments = np.stack([sums(family, voice(250, seed, draw)) for draw, seed in enumerate([1, 1, 2, 2, 1])])
    assert linear_clusters(segments, family, 2).tolist() == [0, 0, 1, 1, 2]


@pytest.mark.parametrize("seed", range(5))
def test_agglomeration_merges_the_closest_pair_each_time(seed):
    points = np.random.default_rng(seed).normal(size=(25, 2))
    clusters = [[index] for index in range(len(points))]
    while len(clusters) > 4:
        a, b = min(
            combinations(clusters, 2),
            key=lambda p: np.linalg.norm(points[p[0]].mean(0) - points[p[1]].mean(0)),
        )
        clusters = [cluster for cluster in clusters if cluster not in (a, b)] + [a + b]

    def distance(one, others):
        return np.linalg.norm(others[:, 1:] / others[:, :1] - one[1:] / one[0], axis=1)

    rows = np.column_stack([np.ones(len(points)), points])
    for labels in agglomerate(rows, distance, np.inf, fewest=4), agglomerate(rows, distance, 0, most=4):
        found = {frozenset(np.flatnonzero(labels == label)) for label in range(4)}
        assert found == set(map(frozenset, clusters))


@pytest.mark.parametrize("seed", range(5))
def test_viterbi_finds_the_best_of_all_paths(seed):
    random = np.random.default_rng(seed)
    scores, moves, scales = random.normal(size=(6, 3)), switching(3, 0.7), random.choice([0, 1, 2.0], 6)

    def total(path):
        return scores[range(6), path].sum() + (moves[path[:-1], path[1:]] * scales[1:]).sum()

    assert tuple(viterbi(scores, moves, scales)) == max(product(range(3), repeat=6), key=total)


def plain_joint(mixture, frames):
    spreads = mixture.family.matrix(mixture.covariances)
    parts = zip(mixture.weights, mixture.means, spreads, strict=True)
    return np.column_stack([np.log(w) + multivariate_normal(m, s).logpdf(frames) for w, m, s in parts])


@pytest.mark.parametrize("full", [True, False])
def test_a_mixture_finds_its_sources_and_gives_their_density(full):
    frames = np.vstack([voice(3000, 1) + 12, voice(1000, 2) - 12]).astype(np.float32)
    mixture = Mixture.train(frames, 2, full=full, iterations=30)
    assert sorted(mixture.weights) == pytest.approx([0.25, 0.75], abs=0.01)
    expected = logsumexp(plain_joint(mixture, frames[::100]), axis=1)
    assert mixture.log_likelihood(frames[::100]) == pytest.approx(expected, abs=1e-2)


@pytest.fixture(scope="module")
def world():
    return Mixture.train(np.vstack([voice(500, seed) for seed in range(8)]).astype(np.float32), 4)


def posteriors(mixture, frames):
    joint = plain_joint(mixture, frames)
    return np.exp(joint - logsumexp(joint, axis=1, keepdims=True))


def test_map_moves_each_mean_by_its_share_of_the_frames(world):
    frames = voice(80, 20).astype(np.float32)
    shares = posteriors(world, frames)
    expected = (shares.T @ frames + 8 * world.means) / (shares.sum(axis=0)[:, None] + 8)
    assert world.adapted(frames, 8).means == pytest.approx(expected, abs=1e-3)


def test_an_i_vector_is_the_posterior_mean_of_the_shift(world):
    directions = np.random.default_rng(0).normal(size=(4, D, 3)).astype(np.float32)
    statistics = baum_welch(world, voice(100, 20).astype(np.float32))
    matrix, counts = directions.reshape(-1, 3), np.diag(np.repeat(statistics[:, 0], D))
    expected = np.linalg.inv(np.eye(3) + matrix.T @ counts @ matrix) @ matrix.T @ statistics[:, 1:].ravel()
    assert Subspace(directions).vectors(statistics[None])[0] == pytest.approx(expected, abs=1e-3)

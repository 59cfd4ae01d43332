import numpy as np
import pytest

from quiparle.classic.amiral.strategies import (
    NOBODY,
    PAPER_WEIGHTS,
    fused,
    hmm,
    read_weights,
    swgm,
    swgm_by_zone,
    transition_matrix,
    verified_segments,
)
from quiparle.core.errors import FormatError

TABLE = """from,speech,non-speech,same target,another target
speech,5,1,5,5
non-speech,5,1,5,5
a target,5,1,12,1
"""


def test_published_weights_give_the_published_matrix():
    matrix = transition_matrix(3, PAPER_WEIGHTS)
    assert matrix[:2] == pytest.approx(np.array([[5, 1, 5, 5, 5]] * 2) / 21)
    assert matrix[2] == pytest.approx(np.array([5, 1, 12, 1, 1]) / 20)


@pytest.mark.parametrize("targets", [1, 3, 500])
def test_default_transitions_favour_staying_and_no_state(targets):
    matrix = transition_matrix(targets, None)
    moves = matrix[~np.eye(len(matrix), dtype=bool)]
    assert matrix.diagonal().min() > 0.9 and np.ptp(moves) == 0
    assert matrix.sum(axis=0) == pytest.approx(1) and matrix.sum(axis=1) == pytest.approx(1)


def test_hmm_overlooks_one_odd_block_and_leaves_a_stranger_alone():
    ratios = np.repeat([[2.0, -2], [-1, 2], [2, -2], [-2, -2], [-2, 2]], [10, 1, 10, 10, 10], axis=0)
    assert hmm(ratios, np.full(41, 5.0), None).tolist() == [0] * 21 + [NOBODY] * 10 + [1] * 10


def test_weights_trade_a_wrong_name_against_a_miss():
    ratios, odds = np.full((20, 1), 0.3), np.full(20, 5.0)
    bold, shy = (((5, 1, 5, 5), (5, 1, 5, 5), (5, 1, staying, 1)) for staying in (50, 1))
    assert (hmm(ratios, odds, bold) == 0).all() and (hmm(ratios, odds, shy) == 0).mean() < 0.6


def test_swgm_distrusts_one_good_block_and_takes_many():
    assert not swgm(np.array([0.2, 0.99, 0.2]), 0.6).any()
    assert swgm(np.array([0.9] * 10 + [0.001] * 5), 0.6).tolist() == [True] * 10 + [False] * 5


def test_floor_keeps_improbable_blocks_from_riding_on_good_ones():
    chances = np.array([0.99] * 30 + [0.05])
    assert swgm(chances, 0.6).all() and swgm(chances, 0.6, floor=0.4).sum() == 30


def test_each_zone_is_decided_alone():
    chances = np.repeat([0.95, 0.01, 0.5], 20)
    assert swgm_by_zone(chances, 0.6, 0.4, 0.45).tolist() == [True] * 20 + [False] * 40


def test_pruning_drops_the_blocks_that_say_least():
    chances = np.array([[0.5]] * 3 + [[0.9]] * 7)
    assert fused(chances, pruned=False) == pytest.approx(0.78)
    assert fused(chances, pruned=True) == pytest.approx(0.9)


def test_a_segment_is_accepted_or_refused_whole():
    chances = np.array([[0.9, 0.1], [0.4, 0.5], [0.3, 0.2], [0.6, 0.2], [0.1, 0.8]])
    assert verified_segments(chances, np.array([2, 4]), 0.6, pruned=False).tolist() == [0, 0, -1, -1, 1]


@pytest.mark.parametrize("text", [TABLE, TABLE.replace(",", ";").replace("12", "12,0").upper()])
def test_weights_are_read_as_spreadsheets_save_them(tmp_path, text):
    (tmp_path / "weights.csv").write_text(text, encoding="utf-8-sig")
    assert read_weights(tmp_path / "weights.csv") == PAPER_WEIGHTS


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("12", "often", "line 4: every weight must be a number"),
        ("12", '"1,200"', "line 4: 1,200 can be read in two ways"),
        ("12", "-1", "line 4: weights must be"),
        ("12", "nan", "line 4: weights must be"),
        ("a target", "music", 'line 4: "music" is not a row'),
        ("a target,5,1,12,1\n", "", 'no row "target"'),
    ],
)
def test_faulty_weights_are_refused_by_line(tmp_path, old, new, message):
    (tmp_path / "weights.csv").write_text(TABLE.replace(old, new))
    with pytest.raises(FormatError, match=message):
        read_weights(tmp_path / "weights.csv")

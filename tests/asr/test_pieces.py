import tracemalloc

import numpy as np
import pytest

from quiparle.asr.pieces import cut_pieces, floors
from quiparle.asr.whisper.windows import arrange, batches
from quiparle.core.result import Turn

RATE = 16_000


def babble(seconds, pauses=()):
    """Noise that swells four times a second, with silence in the given (start, end) spans."""
    time = np.arange(round(seconds * RATE)) / RATE
    samples = np.random.default_rng(0).normal(0, 0.1, len(time)) * (1.2 + np.sin(8 * np.pi * time))
    for start, end in pauses:
        samples[round(start * RATE) : round(end * RATE)] *= 0.001
    return samples.astype(np.float32)


def spans(pieces):
    return [(round(piece.offset, 1), round(piece.offset + piece.duration, 1)) for piece in pieces]


def test_overlap_goes_to_whoever_holds_the_floor():
    turns = [Turn(0, 10, "A"), Turn(3, 4, "B"), Turn(8, 14, "B")]
    assert floors(turns) == [Turn(0, 9.75, "A"), Turn(9.75, 14, "B")]


def test_long_turn_is_cut_at_its_longest_pauses():
    samples = babble(45, [(8, 8.4), (17, 18), (24, 24.4), (33, 33.8)])
    assert spans(cut_pieces([samples], [Turn(0, 45, "A")])) == [(0, 17.5), (17.5, 33.4), (33.4, 45)]


def test_turn_without_a_pause_is_cut_all_the_same_and_loses_nothing():
    pieces = list(cut_pieces([babble(130)], [Turn(0, 130, "A")]))
    assert max(piece.duration for piece in pieces) <= 20
    assert sum(len(piece.samples) for piece in pieces) == 130 * RATE


@pytest.mark.parametrize("blocks", [7, 1000])
def test_pieces_depend_on_neither_blocks_nor_loudness(blocks):
    samples, turns = babble(30), [Turn(1, 4, "A"), Turn(4, 9, "B"), Turn(20, 31, "A")]
    whole, streamed = cut_pieces([samples], turns), cut_pieces(np.array_split(samples / 1000, blocks), turns)
    for one, other in zip(whole, streamed, strict=True):
        assert one.offset == other.offset
        np.testing.assert_allclose(one.samples, other.samples, atol=1e-5)


def test_silence_hiss_and_turns_past_the_end_give_no_piece():
    hiss = np.random.default_rng(0).normal(0, 0.01, 5 * RATE).astype(np.float32)
    turns = [Turn(1, 4, "A"), Turn(6, 9, "A"), Turn(20, 25, "A")]
    assert not list(cut_pieces([np.zeros(5 * RATE, np.float32), hiss], turns))


def test_memory_does_not_grow_with_a_turn_or_with_the_gap_before_it():
    block = babble(10)
    tracemalloc.start()
    pieces = cut_pieces((block.copy() for _ in range(180)), [Turn(900, 1800, "A")])
    seconds = sum(piece.duration for piece in pieces)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert seconds == pytest.approx(900.2)
    assert peak < 40e6


def test_pieces_fill_windows_and_each_is_heard_alone():
    turns = [Turn(0, 18, "A"), Turn(20, 38, "B"), Turn(40, 49, "A"), Turn(50, 59, "B")]
    (batch,) = batches(cut_pieces([babble(60)], turns), windows=2)
    windows, slots = arrange(batch)
    frames = np.concatenate(windows).reshape(-1, 320)
    assert len(windows) == 2
    for piece, slot in zip(batch, slots, strict=True):
        np.testing.assert_array_equal(np.trim_zeros(frames[slot.frames].ravel()), piece.samples)

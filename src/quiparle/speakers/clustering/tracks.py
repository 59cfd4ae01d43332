"""The local segmentation as blocks of speech, each in a track and in a chain.

A *track* is one local speaker in one window. A *chain* is the tracks that carry one voice from window to
window, as their overlaps show.

    window   |0         |1         |2         |
    track    |a---------|d---  e---|g---------|
    chain     a-------------   e-------------
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from quiparle.core.arrays import Flags, Ints, groups
from quiparle.core.frames import cut, runs
from quiparle.models.segmentation.local import CONTEXT, WINDOW_STEP

BLOCK = 25
_LEAST_OVERLAP = 20


def _spans(activity: Flags) -> tuple[Ints, Ints]:
    """The runs of [window, frame, local speaker] in time order, and the track of each."""
    grid = np.pad(activity.transpose(0, 2, 1), ((0, 0), (0, 0), (0, 1)))  # a spare frame ends each last run
    found = runs(grid.ravel())
    tracks = found[:, 0] // (WINDOW_STEP + 1)
    spans = found % (WINDOW_STEP + 1) + (tracks // 3 * WINDOW_STEP)[:, None]
    order = np.argsort(spans[:, 0], kind="stable")
    return spans[order], tracks[order]


def _chains(windows: Flags) -> Ints:
    """For each track, the first of its chain. Two tracks are one voice if they hold most of each other."""
    before, after = (
        windows[:-1, -2 * CONTEXT :].astype(np.float32),
        windows[1:, : 2 * CONTEXT].astype(np.float32),
    )
    both = before.transpose(0, 2, 1) @ after
    either = before.sum(axis=1)[:, :, None] + after.sum(axis=1)[:, None] - both
    best = (both == both.max(axis=1, keepdims=True)) & (both == both.max(axis=2, keepdims=True))
    chains = np.arange(3 * len(windows))
    for window, old, new in np.argwhere(best & (both >= _LEAST_OVERLAP) & (both > 0.6 * either)).tolist():
        chains[3 * window + 3 + new] = chains[3 * window + old]
    return chains


@dataclass(frozen=True)
class LocalSpeech:
    blocks: Ints
    """Short spans in which one person speaks alone."""
    tracks: Ints
    overlaps: Ints
    """A span for each of the people who speak at once."""
    overlap_tracks: Ints
    chain_of: Ints
    """For each track."""

    @classmethod
    def of(cls, windows: Flags, removed: Flags) -> "LocalSpeech":
        """Nobody speaks in the frames that are `removed`, nor after them."""
        kept = np.pad(~removed, (0, len(windows) * WINDOW_STEP - len(removed))).reshape(-1, WINDOW_STEP, 1)
        activity = windows[:, CONTEXT : CONTEXT + WINDOW_STEP] & kept
        first, second, third = activity.transpose(2, 0, 1)
        crowded = (first & (second | third) | second & third)[:, :, None]
        alone, tracks = _spans(activity & ~crowded)
        blocks, owners = cut(alone, BLOCK)
        return cls(blocks, tracks[owners], *_spans(activity & crowded), _chains(windows))

    @cached_property
    def lengths(self) -> Ints:
        return self.blocks[:, 1] - self.blocks[:, 0]

    @cached_property
    def chains(self) -> Ints:
        """For each block."""
        return self.chain_of[self.tracks]


def overlap_labels(local: LocalSpeech, labels: Ints) -> Ints:
    """Whoever speaks over another is who their chain is nearby; failing that, the nearest other person."""
    chosen, chains = np.full(len(local.overlaps), -1), local.chain_of[local.overlap_tracks]
    centres, members = local.blocks.mean(axis=1), groups(local.chains)
    # Chains with the most speech of their own choose first.
    for index in np.argsort([-len(members.get(chain, ())) for chain in chains.tolist()], kind="stable"):
        (start, end), chain = local.overlaps[index], chains[index]
        others = slice(max(0, index - 3), index + 4)
        taken = chosen[others][(local.overlaps[others, 0] < end) & (local.overlaps[others, 1] > start)]
        place = np.searchsorted(centres, start)
        near = np.arange(max(0, place - 500), min(len(centres), place + 500))
        near = near[(labels[near, None] != taken).all(axis=1)]
        if len(near):
            distances = np.abs(centres[near] - (start + end) / 2) + 1e9 * (local.chains[near] != chain)
            chosen[index] = labels[near[distances.argmin()]]
    return chosen

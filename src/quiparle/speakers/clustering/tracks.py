"""The local segmentation as spans, each belonging to a track: one local speaker in one window."""

from dataclasses import dataclass

import numpy as np

from quiparle.core.arrays import Flags, Floats, Ints, groups
from quiparle.core.frames import cut, runs
from quiparle.models.segmentation.local import WINDOW

BLOCK = 25

# What a change of speaker costs in log likelihood, by what the segmentation heard at that point.
_WITHIN_SPEECH, _AT_A_PAUSE = 120.0, 50.0


def _spans(activity: Flags) -> tuple[Ints, Ints]:
    """Every column's runs in time order, cut at the windows' edges, and the track of each."""
    windows = -(-len(activity) // WINDOW)
    grid = np.zeros((windows, 3, WINDOW + 1), bool)  # the spare frame ends each track's last run
    padded = np.pad(activity, ((0, windows * WINDOW - len(activity)), (0, 0)))
    grid[:, :, :WINDOW] = padded.reshape(windows, WINDOW, 3).transpose(0, 2, 1)
    found = runs(grid.ravel())
    tracks = found[:, 0] // (WINDOW + 1)
    spans = found % (WINDOW + 1) + (tracks // 3 * WINDOW)[:, None]
    order = np.argsort(spans[:, 0], kind="stable")
    return spans[order], tracks[order]


@dataclass(frozen=True)
class LocalSpeech:
    blocks: Ints
    """Short spans in which one person speaks alone."""

    tracks: Ints
    overlaps: Ints
    """A span for each of the people who speak at once."""

    overlap_tracks: Ints

    @classmethod
    def of(cls, activity: Flags) -> "LocalSpeech":
        crowded = (activity[:, 0] & (activity[:, 1] | activity[:, 2]) | activity[:, 1] & activity[:, 2])[
            :, None
        ]
        alone, tracks = _spans(activity & ~crowded)
        blocks, owners = cut(alone, BLOCK)
        return cls(blocks, tracks[owners], *_spans(activity & crowded))

    @property
    def lengths(self) -> Ints:
        return self.blocks[:, 1] - self.blocks[:, 0]

    def penalties(self) -> Floats:
        """The cost of a change before each block. It is free where the segmentation heard one.

        window   |                    |
        track    |aaaaaa  aaaa  bbbbbb|ccccc
        cost        ^     ^     ^      ^
                  high   low   none   low
        """
        same_track = np.diff(self.tracks, prepend=-1) == 0
        new_window = np.diff(self.tracks // 3, prepend=-1) != 0
        unbroken = self.blocks[:, 0] == np.r_[-1, self.blocks[:-1, 1]]
        doubtful = same_track | new_window & unbroken
        return np.select([same_track & unbroken, doubtful], [_WITHIN_SPEECH, _AT_A_PAUSE], 0)


def overlap_labels(local: LocalSpeech, labels: Ints) -> Ints:
    """Whoever speaks over another is who their track is nearby; failing that, the nearest other person."""
    chosen = np.full(len(local.overlaps), -1)
    centres, members = local.blocks.mean(axis=1), groups(local.tracks)
    # Tracks with the most speech of their own choose first.
    for index in np.argsort(
        [-len(members.get(track, ())) for track in local.overlap_tracks.tolist()], kind="stable"
    ):
        (start, end), track = local.overlaps[index], local.overlap_tracks[index]
        others = slice(max(0, index - 3), index + 4)
        taken = chosen[others][(local.overlaps[others, 0] < end) & (local.overlaps[others, 1] > start)]
        place = np.searchsorted(centres, start)
        near = np.arange(max(0, place - 500), min(len(centres), place + 500))
        near = near[(labels[near, None] != taken).all(axis=1)]
        if len(near):
            distances = np.abs(centres[near] - (start + end) / 2) + 1e9 * (local.tracks[near] != track)
            chosen[index] = labels[near[distances.argmin()]]
    return chosen

"""The local segmentation as spans, each belonging to a track: one local speaker in one window."""

from dataclasses import dataclass

import numpy as np

from quiparle.acoustics.segmentation import WINDOW
from quiparle.arrays import Flags, Floats, Ints
from quiparle.timeline import cut, runs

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
        """The cost of a change before each block. It is free where the segmentation heard one."""
        same_track = np.diff(self.tracks, prepend=-1) == 0
        new_window = np.diff(self.tracks // 3, prepend=-1) != 0
        unbroken = self.blocks[:, 0] == np.r_[-1, self.blocks[:-1, 1]]
        doubtful = same_track | new_window & unbroken
        return np.select([same_track & unbroken, doubtful], [_WITHIN_SPEECH, _AT_A_PAUSE], 0)

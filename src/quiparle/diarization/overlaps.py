"""Who the people are that speak at once."""

import numpy as np

from quiparle.arrays import Ints
from quiparle.diarization.local import LocalSpeech
from quiparle.stats.agglomeration import groups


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

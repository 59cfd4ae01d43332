"""Decisions from log odds that are written by hand, one row for each stretch of seconds."""

import numpy as np

from quiparle.core.frames import runs
from quiparle.models.segmentation.events import SoundEvents

TALK, FAINT_TALK, WAVERING, NOBODY = 6, 2.5, 0.5, -6


def acoustics(*stretches, female=0, **options):
    """Each stretch is (seconds, speech, music)."""
    rows = [[speech, music, female, -5] for seconds, speech, music in stretches for _ in range(10 * seconds)]
    return SoundEvents(np.array(rows, np.float32).reshape(-1, 4), 10 * len(rows), **options)


def seconds(flags):
    return np.rint(runs(flags) / 100).tolist()


def test_song_is_removed_whole_although_it_wavers_beside_its_announcer():
    song = (10, WAVERING, 7), (2, FAINT_TALK, 7), (10, WAVERING, 7)
    assert seconds(acoustics((10, TALK, -6), *song, (10, TALK, -6)).removed) == [[10, 32]]


def test_phrase_stays_speech_while_the_bed_swells():
    assert not acoustics((5, TALK, 7), (20, WAVERING + 0.5, 7), (2, FAINT_TALK, 7)).removed.any()


def test_faint_phrase_counts_near_sure_speech_and_not_far_from_it():
    faint, tune = (3, FAINT_TALK, 7), (30, NOBODY, 7)
    show = acoustics((5, TALK, 7), (5, NOBODY, 7), faint, tune, faint, tune)
    assert seconds(show.removed) == [[5, 10], [13, 76]]


def test_one_phrase_in_an_hour_of_music_must_be_surer_than_in_a_minute():
    def kept(minutes, odds):
        return acoustics((30, NOBODY, 7), (4, odds, 7), (60 * minutes - 34, NOBODY, 7)).voiced.any()

    assert [kept(1, TALK), kept(60, TALK), kept(60, 8)] == [True, False, True]


def test_doubtful_music_is_not_reported_and_removes_nothing():
    meeting = acoustics((20, WAVERING, 1))
    assert not meeting.music.any()
    assert meeting.voiced.all()


def test_kept_music_gets_a_speaker_and_is_still_reported():
    chant = acoustics((3, NOBODY, -6), (10, NOBODY, 7), keep_music=True)
    assert not chant.removed.any()
    assert seconds(chant.voiced) == seconds(chant.music) == [[3, 13]]


def test_gender_is_left_open_when_the_votes_are_even():
    verdicts = [acoustics((2, TALK, -6), female=odds).gender(np.arange(200)) for odds in (3, 0.1, -3)]
    assert verdicts == ["female", None, "male"]

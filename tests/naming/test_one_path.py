"""A file and a library give the same names through every command."""

import shutil

import numpy as np
import pytest

import quiparle
from quiparle.audio.decode import read_audio
from quiparle.speakers.clustering import neural
from quiparle.speakers.clusters import Cluster


def names(result):
    """The name at each half second of speech that has one."""
    label = {speaker.id: speaker.name for speaker in result.speakers}
    times = np.arange(0.25, result.recording.duration, 0.5).tolist()
    return {
        (t, label[turn.speaker])
        for turn in result.turns
        for t in times
        if turn.start <= t < turn.end and label[turn.speaker]
    }


@pytest.fixture
def library(two_voices, tmp_path):
    return shutil.copy(two_voices, tmp_path / "library.db")


def test_every_command_gives_the_same_names(talk, library):
    expected = names(quiparle.diarize(talk, library=library))
    assert {name for _, name in expected} == {"host", "baker"}
    assert names(quiparle.track(talk, library=library)) == expected
    said = quiparle.transcribe(talk, library=library, model="tiny")
    assert names(said) == expected
    quiparle.index(talk, library=library, transcribe=True, model="tiny")
    stored = quiparle.export(talk, library=library)
    assert names(stored) == expected
    assert [word.text for word in stored.words] == [word.text for word in said.words]


def test_enrolling_after_indexing_gives_the_same_names(talk, turns, two_voices):
    quiparle.index(talk)
    for name in "host", "baker":
        quiparle.enroll(name, turns[name][0], sample_rate=16000)
    assert names(quiparle.export(talk)) == names(quiparle.diarize(talk, library=two_voices))


def test_a_person_who_is_enrolled_while_a_file_is_indexed_is_named(talk, turns):
    def meanwhile(step, done, total):
        if not quiparle.voices():
            quiparle.enroll("host", turns["host"][0], sample_rate=16000)

    quiparle.index(talk, progress=meanwhile, threads=1)
    assert {name for _, name in names(quiparle.export(talk))} == {"host"}


def test_a_cluster_of_two_people_is_split_in_the_library_too(talk, library, monkeypatch):
    def as_one(*arguments):
        clusters = diarize(*arguments)
        return [
            Cluster(
                np.concatenate([one.spans for one in clusters]), [s for one in clusters for s in one.segments]
            )
        ]

    diarize = neural.diarize
    monkeypatch.setattr(neural, "diarize", as_one)
    expected = quiparle.diarize(talk, library=library)
    assert len(expected.speakers) > 1
    quiparle.index(talk, library=library, transcribe=True, model="tiny")
    stored = quiparle.export(talk, library=library)
    assert names(stored) == names(expected)
    for word in stored.words:
        assert any(
            turn.speaker == word.speaker and turn.start - 0.5 < word.start < turn.end for turn in stored.turns
        )


def test_a_meeting_gets_the_same_names_from_diarize_and_index(shared, campplus, record, tmp_path):
    shows = shared / "data" / "shows"
    for person in "ls2803", "ls2902", "ls5849":
        quiparle.enroll(person, *shows.glob(f"enrol/{person}.*"), voice_model=campplus)
    part = record(tmp_path / "part.wav", [("all", read_audio(shows / "meeting2.opus", start=60, end=170))])
    quiparle.index(part, voice_model=campplus)
    assert names(quiparle.export(part)) == names(quiparle.diarize(part, voice_model=campplus)) != set()

"""What a user can rely on from `quiparle.diarize`."""

import io
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import quiparle
from quiparle.audio.decode import read_audio
from quiparle.core.errors import UsageError
from quiparle.core.options import METHODS
from quiparle.scoring import score_diarization
from quiparle.speakers.naming.enrolment import through_telephone

RATE = 16_000


def diarize(samples, **options):
    return quiparle.diarize(samples, sample_rate=RATE, **{"voice_model": "gmm"} | options)


def score(files, **options):
    results = [quiparle.diarize(file, **options) for file in files]
    return score_diarization([file.with_suffix(".rttm") for file in files], results).total


@pytest.mark.parametrize(("method", "worst"), [("neural", 0.03), ("bic", 0.05), ("bic-fast", 0.1)])
def test_each_method_finds_the_three_voices_of_the_sample(sample, method, worst):
    total = score([sample], method=method, voice_model="gmm")
    assert total.hypothesis_speakers == 3
    assert total.der < worst


def test_speakers_are_numbered_as_they_appear_and_get_a_gender(sample):
    result = quiparle.diarize(sample, voice_model="gmm")
    assert list(dict.fromkeys(turn.speaker for turn in result.turns)) == ["S1", "S2", "S3"]
    assert [speaker.gender for speaker in result.speakers] == ["female", "male", "female"]
    assert result.models == {"segmentation": "pyannote-segmentation-3.0", "voice": "gmm"}
    assert {event.kind for event in result.events} == {"speech"}


def test_a_path_a_file_object_and_an_array_give_the_same_turns(sample, speech):
    turns = quiparle.diarize(sample, voice_model="gmm").turns
    assert quiparle.diarize(io.BytesIO(sample.read_bytes()), voice_model="gmm").turns == turns
    assert diarize(speech).turns == turns


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(
    ("options", "count"),
    [({"speakers": 1}, 1), ({"speakers": 5}, 5), ({"max_speakers": 2}, 2), ({"min_speakers": 4}, 4)],
)
def test_what_the_user_knows_of_the_count_is_obeyed(speech, method, options, count):
    assert len(diarize(speech, method=method, **options).speakers) == count


@pytest.mark.parametrize(
    "options",
    [
        {"speakers": 0},
        {"speakers": 2, "max_speakers": 3},
        {"min_speakers": 3, "max_speakers": 2},
        {"threads": 0},
        {"method": "best"},
        {"threshold": 80},
    ],
)
def test_options_that_make_no_sense_are_refused(speech, options):
    with pytest.raises(UsageError):
        diarize(speech, **options)


@pytest.mark.parametrize("method", METHODS)
def test_silence_noise_and_a_20_ms_file_have_no_speaker(speech, method):
    hiss = np.random.default_rng(0).normal(0, 0.01, 12 * RATE)
    for samples in np.zeros(12 * RATE), hiss, speech[RATE : RATE + 320]:
        result = diarize(samples, method=method)
        assert (result.speakers, result.turns) == ((), ())
        assert result.recording.duration == len(samples) / RATE


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seconds", [0.7, 3])
def test_a_few_words_are_one_speaker(speech, method, seconds):
    assert len(diarize(speech[RATE : int((1 + seconds) * RATE)], method=method).speakers) == 1


def test_a_telephone_voice_is_narrow_band(speech):
    result = diarize(np.concatenate([speech[: 17 * RATE], through_telephone(speech[17 * RATE : 23 * RATE])]))
    assert [result.turns[0].band, result.turns[-1].band] == ["wide", "narrow"]


def test_people_who_speak_at_once_get_overlapping_turns(speech, sample):
    first, second = (
        np.concatenate([speech[int(t.start * RATE) : int(t.end * RATE)] for t in turns if t.speaker == who])
        for turns in [quiparle.read(sample.with_suffix(".rttm"))[0].turns]
        for who in (turns[0].speaker, turns[1].speaker)
    )
    mixed = np.pad(first[: 16 * RATE], (0, 13 * RATE)) + np.pad(second[: 16 * RATE], (13 * RATE, 0))
    assert {turn.speaker for turn in diarize(mixed).turns if turn.start < 14.5 < turn.end} == {"S1", "S2"}


@pytest.mark.parametrize("method", METHODS)
def test_people_keep_their_labels_through_a_long_recording(speech, method):
    result = diarize(np.tile(speech, 14), method=method, voice_model="compact")
    period = len(speech) / RATE
    labels = [
        [turn.speaker for turn in result.turns if turn.start < time + repeat * period < turn.end]
        for repeat in range(14)
        for time in (3, 8.5, 19)
    ]
    assert labels == [["S1"], ["S2"], ["S3"]] * 14


def test_one_thread_starts_no_other_and_gives_the_same_result(speech, monkeypatch):
    expected = diarize(speech)
    monkeypatch.setattr(threading.Thread, "start", lambda thread: pytest.fail("a thread was started"))
    assert diarize(speech, threads=1) == expected


def test_several_threads_may_call_at_once(speech):
    with ThreadPoolExecutor(4) as pool:
        assert set(pool.map(diarize, [speech] * 4)) == {diarize(speech)}


@pytest.mark.parametrize(("model", "worst"), [("campplus", 6), ("compact", 12), ("gmm", 9)])
def test_simulated_shows(shared, campplus, model, worst):
    files = [shared / "data" / "shows" / f"{name}.opus" for name in ("news1", "call3", "meeting3")]
    assert 100 * score(files, voice_model=campplus if model == "campplus" else model).der < worst


@pytest.mark.parametrize(("model", "worst"), [("campplus", 15), ("compact", 19), ("gmm", 22)])
def test_real_meetings(shared, campplus, model, worst):
    files = sorted((shared / "data" / "real").glob("*.flac"))
    assert 100 * score(files, voice_model=campplus if model == "campplus" else model).der < worst


def test_the_true_count_does_not_cut_a_main_speaker_in_two(shared):
    # One of its six people says less than a second.
    total = score([shared / "data" / "shows" / "debate4.opus"], voice_model="gmm", speakers=6)
    assert (total.hypothesis_speakers, total.der < 0.04) == (6, True)


def test_pauses_do_not_become_a_second_speaker(shared, campplus):
    solo = read_audio(shared / "data" / "shows" / "solo1.opus")
    assert [len(diarize(solo, voice_model=model).speakers) for model in (campplus, "gmm")] == [1, 1]


def test_a_broadcast_of_four_has_two_women_and_two_men(shared, campplus):
    result = diarize(read_audio(shared / "data" / "wild" / "aepyx.wav"), voice_model=campplus)
    assert sorted(speaker.gender for speaker in result.speakers) == ["female", "female", "male", "male"]

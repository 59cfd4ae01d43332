"""Files as people really bring them give the turns of a clean copy."""

import io
from dataclasses import replace

import numpy as np
import pytest
from audio.building import RATE, build
from scipy.signal import resample_poly

import quiparle
from quiparle.scoring import score_diarization


def diarize(data, **options):
    return quiparle.diarize(io.BytesIO(data), voice_model="gmm", **options)


def wav(channels, rate=RATE, **options):
    return build(np.asarray(channels), "wav", "pcm_s16le", rate=rate, **options)


@pytest.fixture(scope="module")
def clean(speech):
    return diarize(wav(speech))


def assert_same(result, clean, delay=0.0, worst=0.02):
    turns = tuple(replace(turn, start=turn.start + delay, end=turn.end + delay) for turn in clean.turns)
    assert len(result.speakers) == len(clean.speakers) == 3
    assert score_diarization(replace(clean, turns=turns), result).total.der <= worst


def one_person_per_channel(speech, clean):
    left = np.zeros(len(speech), bool)
    for turn in clean.turns:
        left[int(turn.start * RATE) : int(turn.end * RATE)] = turn.speaker == "S1"
    return wav([speech * left, speech * ~left])


def wrong_length(speech, clean):
    data = bytearray(wav(speech))
    field = data.index(b"data") + 4
    data[field : field + 4] = (RATE * 2).to_bytes(4, "little")
    return data


def rate_changes(speech, clean):
    half = 30 * RATE
    return build(speech[:half], "adts", "aac") + build(
        resample_poly(speech[half:], 2, 1), "adts", "aac", rate=32_000
    )


VARIANTS = {
    "inverted channel": lambda speech, clean: wav([speech, -speech]),
    "silent channel": lambda speech, clean: wav([0 * speech, speech]),
    "one person per channel": one_person_per_channel,
    "5.1": lambda speech, clean: wav(np.outer([0, 0, 1, 0, 0, 0], speech), layout="5.1"),
    "8 kHz": lambda speech, clean: wav(resample_poly(speech, 1, 2), 8000),
    "96 kHz": lambda speech, clean: wav(resample_poly(speech, 6, 1), 96_000),
    "very quiet": lambda speech, clean: wav(speech / 300),
    "clipped": lambda speech, clean: wav((speech * 6).clip(-1, 1)),
    "wrong length field": wrong_length,
    "rate that changes": rate_changes,
    "one stream per microphone": lambda speech, clean: build([speech, 0 * speech], "matroska", "flac"),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_variant(speech, clean, variant):
    assert_same(diarize(VARIANTS[variant](speech, clean)), clean)


def test_a_video_whose_audio_starts_late(speech, clean):
    assert_same(diarize(build(speech, "matroska", "flac", video=4, retime=lambda t: t + 3)), clean, delay=3)


def test_a_gap_in_the_timestamps_keeps_the_clock(speech, clean):
    gapped = build(speech, "matroska", "flac", retime=lambda time: None if 20 < time < 20.5 else time)
    assert_same(diarize(gapped), clean)


def test_a_damaged_stretch_is_reported_and_the_rest_keeps_its_times(speech, clean, caplog):
    data = bytearray(build(speech, "mp3", "mp3"))
    data[len(data) // 3 : len(data) // 3 + 4000] = bytes(4000)
    assert_same(diarize(data), clean)
    assert "damage" in caplog.text


def test_the_stream_that_is_asked_for(speech, clean):
    data = build([0 * speech, speech], "matroska", "flac")
    assert_same(diarize(data, stream=1), clean)
    assert not diarize(data, stream=0).turns

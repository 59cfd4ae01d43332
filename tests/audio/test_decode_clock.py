"""Times stay those of a player, whatever happened to the file."""

import io
import re
from functools import cache

import numpy as np
import pytest
from audio.building import RATE, build, delay, likeness, sound

from quiparle.audio.decode import read_audio

CLEAN = sound(12)
ID3 = b"ID3\x03\0\0\0\x01\0\0" + np.random.default_rng(0).bytes(1 << 14)
ID3_V1 = b"TAG" + b"A title".ljust(125, b"\0")


def read(data):
    return read_audio(io.BytesIO(data))


def retimed(retime, container="matroska", codec="flac", **options):
    return read(build(CLEAN, container, codec, retime=retime, **options))


@cache
def intact(container, codec, **options):
    data = build(CLEAN, container, codec, options=options)
    return data, read(data)


def reported(caplog):
    (message,) = caplog.messages
    return float(re.search(r"([\d.]+) s ", message)[1])


@pytest.mark.parametrize(("container", "codec"), [("matroska", "flac"), ("mp4", "aac"), ("mpegts", "mp2")])
def test_audio_that_starts_late_in_a_video_keeps_its_place(container, codec, caplog):
    samples = retimed(lambda time: time + 3, container, codec, video=15)
    assert not samples[: 2 * RATE].any()
    assert abs(delay(samples[3 * RATE :], CLEAN, 5)) <= 0.002
    assert not caplog.text


def test_broadcast_clock_starts_at_zero(caplog):
    samples = retimed(lambda time: time + 50_000, "mpegts", "mp2")
    assert len(samples) / RATE == pytest.approx(12, abs=0.1)
    assert not caplog.text


@pytest.mark.parametrize(("container", "codec"), [("matroska", "pcm_s16le"), ("webm", "libopus")])
@pytest.mark.parametrize("length", [0.06, 3])
def test_gap_in_the_timestamps_becomes_silence(container, codec, length, caplog):
    samples = retimed(lambda time: None if 4.001 < time < 4.001 + length else time, container, codec)
    assert not samples[round(4.03 * RATE) : round((4 + length) * RATE)].any()
    assert abs(delay(samples, CLEAN, 9)) <= 0.001
    assert reported(caplog) == pytest.approx(length, abs=0.05)
    assert "at 0:04" in caplog.text


def test_many_small_gaps_do_not_add_up_to_a_drift(caplog):
    samples = retimed(lambda time: None if round(time * 50) % 10 == 5 else time, codec="pcm_s16le")
    assert len(samples) == len(CLEAN)
    assert delay(samples, CLEAN, 10) == 0
    assert "in 60 places" in caplog.text


def test_jitter_inserts_nothing(caplog):
    random = np.random.default_rng(0)
    samples = retimed(lambda time: time and time + random.uniform(-0.03, 0.03))
    assert likeness(samples, CLEAN) > 60
    assert not caplog.text


@pytest.mark.parametrize("speed", [0.99, 1.01])
def test_recorder_with_a_drifting_clock_follows_its_timestamps(speed):
    samples = retimed(lambda time: time * speed, codec="pcm_s16le")
    assert len(samples) / RATE == pytest.approx(12 * speed, abs=0.03)


def test_one_corrupt_timestamp_moves_nothing(caplog):
    data = bytearray(build(CLEAN, "matroska", "pcm_s16le"))
    block = [match.end() for match in re.finditer(b"\xa3\x42\x84\x81", data)][300]
    data[block : block + 2] = (30_000).to_bytes(2)  # milliseconds from the start of its cluster
    assert likeness(read(data), CLEAN) > 60
    assert not caplog.text


def test_absurd_jump_gives_no_hours_of_silence(caplog):
    samples = retimed(lambda time: time + 20 * 3600 * (time > 5))
    assert len(samples) == len(CLEAN)
    assert likeness(samples, CLEAN) > 60
    assert "timestamps jump at 0:05" in caplog.text


@pytest.mark.parametrize(
    ("container", "codec", "rate", "channels"),
    [
        ("ogg", "libopus", 16_000, 1),
        ("ogg", "libopus", 48_000, 2),
        ("ogg", "vorbis", 44_100, 2),
        ("ogg", "flac", 44_100, 2),
        ("mpegts", "mp2", 16_000, 1),
        ("mpegts", "mp2", 44_100, 2),
        ("mp3", "libmp3lame", 44_100, 2),
        ("adts", "aac", 48_000, 2),
    ],
)
def test_files_joined_end_to_end_play_one_after_the_other(container, codec, rate, channels, caplog):
    """The timestamps go back to zero, and the sample rate and the channels may change."""

    def experimental(file):
        file.streams[0].options = {"strict": "experimental"}

    head = np.tile(sound(5, seed=1), (2 if codec == "vorbis" else 1, 1))
    first = build(head, container, codec, prepare=experimental)
    second = build(np.tile(sound(12, rate), (channels, 1)), container, codec, rate=rate, prepare=experimental)
    samples = read(first + second)[5 * RATE :]
    late = delay(samples, CLEAN, 8)
    assert -0.01 <= late < 0.2  # the padding of the first encoder and the delay of the second
    assert likeness(np.roll(samples, -round(late * RATE)), CLEAN, 1, 11) > 10
    assert "cut short" not in caplog.text


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("adts", "aac")])
def test_tags_between_joined_files_take_no_time(container, codec, caplog):
    options = {"id3v2_version": "0", "write_xing": "0"} if container == "mp3" else None
    data = build(CLEAN, container, codec, options=options)
    tag = ID3 if container == "mp3" else ID3.replace(b"\xff", b"a")
    assert abs(len(read(ID3 + data + ID3_V1 + tag + data + ID3_V1)) - 2 * len(read(data))) < 0.04 * RATE
    assert not caplog.text


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        ("ogg", "libopus"),
        ("flac", "flac"),
        ("mp4", "aac"),
        ("matroska", "aac"),
        ("mpegts", "mp2"),
        ("mp3", "libmp3lame"),
        ("adts", "aac"),
    ],
)
@pytest.mark.parametrize("junk", [bytes, np.random.default_rng(0).bytes], ids=["zeros", "noise"])
def test_damaged_stretch_is_silenced_and_measured_and_the_clock_kept(container, codec, junk, caplog):
    data, clean = intact(container, codec)
    start, length = len(data) * 25 // 100, len(data) // 10
    samples = read(data[:start] + junk(length) + data[start + length :])
    assert abs(len(samples) - len(clean)) < 0.1 * RATE
    assert likeness(samples, clean, end=1.5) > 60
    assert abs(delay(samples, clean, 9)) <= (0.07 if container == "adts" else 0.001)
    assert np.abs(samples).max() < 1
    assert reported(caplog) == pytest.approx(np.sum(samples == 0) / RATE, abs=0.15)
    assert reported(caplog) > 1


@pytest.mark.parametrize(
    ("container", "codec"),
    [("wav", "pcm_s16le"), ("flac", "flac"), ("mp3", "libmp3lame"), ("matroska", "flac"), ("mp4", "aac")],
)
def test_truncated_file_is_read_as_far_as_it_goes_with_a_notice(container, codec, caplog):
    data, clean = intact(container, codec)
    if container == "mp4":
        data = with_index_first(data)
    samples = read(data[: len(data) // 2])
    assert len(samples) / RATE == pytest.approx(6, abs=0.5)
    assert likeness(samples, clean, end=5) > 60
    assert reported(caplog) == pytest.approx(12 - len(samples) / RATE, abs=0.2)
    assert "cut short" in caplog.text


def with_index_first(mp4):
    """The layout of an MP4 made for the web."""
    sound_at, index_at = mp4.index(b"mdat") - 4, mp4.rindex(b"moov") - 4
    index = bytearray(mp4[index_at:])
    chunk = index.index(b"stco") + 12
    index[chunk : chunk + 4] = (int.from_bytes(index[chunk : chunk + 4]) + len(index)).to_bytes(4)
    return mp4[:sound_at] + index + mp4[sound_at:index_at]


@pytest.mark.parametrize(("container", "codec"), [("ogg", "libopus"), ("mpegts", "mp2"), ("adts", "aac")])
def test_truncated_stream_is_read_as_far_as_it_goes(container, codec):
    data, clean = intact(container, codec)
    assert likeness(read(data[: len(data) // 2]), clean, end=4.5) > 60


@pytest.mark.parametrize("length", [0, 1000, 383_990, 10_000_000, 0x7FFFFFFF, 0xFFFFFFFF, None])
@pytest.mark.parametrize(
    "trailer",
    [
        b"",
        b"LIST\x12\0\0\0INFOINAM\x05\0\0\0name\0\0",
        b"id3 " + len(ID3).to_bytes(4, "little") + ID3,
        ID3_V1,
    ],
    ids=["bare", "list", "id3 chunk", "id3v1"],
)
def test_wav_with_a_wrong_length_gives_all_its_sound_and_none_of_its_tags(length, trailer, caplog):
    data, clean = intact("wav", "pcm_s16le")
    if length is not None:
        field, wrong = data.index(b"data") + 4, length.to_bytes(4, "little")
        data = data[:4] + wrong + data[8:field] + wrong + data[field + 4 :]
    assert np.array_equal(read(data + trailer), clean)
    assert bool(caplog.text) == (length == 10_000_000)


@pytest.mark.parametrize(("container", "codec"), [("mp3", "libmp3lame"), ("mp4", "aac")])
def test_scattered_wrong_bytes_give_no_deafening_bursts(container, codec):
    data, clean = intact(container, codec)
    spoilt, random = np.frombuffer(data, np.uint8).copy(), np.random.default_rng(0)
    spoilt[random.integers(2000, len(data) - 6000, 100)] = random.integers(256, size=100)
    samples = read(spoilt.tobytes())
    assert np.abs(samples).max() <= 2
    assert len(samples) / RATE == pytest.approx(len(clean) / RATE, abs=0.3)

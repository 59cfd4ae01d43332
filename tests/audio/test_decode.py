"""Sources, formats and channels."""

import io
import os
import socket
import subprocess
import sys
import threading
from pathlib import Path

import av
import numpy as np
import pytest
from audio.building import RATE, build, delay, likeness, sound
from av.stream import Disposition

from quiparle.audio import decode, media
from quiparle.audio.decode import open_audio, read_audio
from quiparle.audio.encode import encode
from quiparle.core.errors import AudioError, UsageError

CLEAN = sound(6)
WAV = build(CLEAN, "wav", "pcm_s16le")


def read(data, **options):
    return read_audio(io.BytesIO(data), **options)


def in_turns(count):
    """CLEAN with each half second on the next of `count` tracks."""
    speaker = np.arange(len(CLEAN)) // (RATE // 2) % count
    return [CLEAN * (speaker == number) for number in range(count)]


@pytest.mark.parametrize(
    ("container", "codec"),
    [
        *[("wav", f"pcm_{kind}") for kind in ("u8", "s16le", "s24le", "f32le", "f64le", "alaw")],
        ("aiff", "pcm_s16be"),
        ("flac", "flac"),
        ("mp3", "libmp3lame"),
        ("mp4", "aac"),
        ("ogg", "libopus"),
        ("webm", "libopus"),
        ("matroska", "flac"),
    ],
)
def test_every_format_gives_the_same_samples_at_the_same_times(container, codec, caplog):
    with open_audio(io.BytesIO(build(CLEAN, container, codec))) as audio:
        samples = np.concatenate(list(audio.blocks()))
    assert samples.dtype == np.float32
    assert likeness(samples, CLEAN) > 18
    assert len(samples) / RATE == pytest.approx(6, abs=0.07)
    assert audio.expected_duration == pytest.approx(6, abs=0.2)
    assert not caplog.text


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 32000, 44100, 48000, 96000])
def test_any_sample_rate_becomes_16_khz(rate):
    samples = read(build(sound(6, rate), "wav", "pcm_s16le", rate=rate))
    assert len(samples) == len(CLEAN)
    assert likeness(samples, CLEAN) > 50


def test_sound_above_8_khz_does_not_fold_into_the_voice():
    whistle = 0.3 * np.sin(2 * np.pi * 13_000 * np.arange(6 * 48_000) / 48_000)
    assert likeness(read_audio(sound(6, 48_000) + whistle, sample_rate=48_000), CLEAN) > 50


@pytest.mark.parametrize(
    "channels",
    [[CLEAN, CLEAN], [CLEAN, -CLEAN], [CLEAN, 0 * CLEAN], [0 * CLEAN, CLEAN], in_turns(2), in_turns(8)],
    ids=["copies", "inverted", "right silent", "left silent", "one person each", "eight people"],
)
@pytest.mark.parametrize("codec", ["pcm_s16le", "pcm_s16le_planar"])
def test_channels_mix_to_the_clean_copy(channels, codec):
    layout = "octagonal" if len(channels) == 8 else "stereo"
    assert likeness(read(build(np.array(channels), "nut", codec, layout=layout)), CLEAN) > 40


def test_channel_that_turns_over_midway_is_followed():
    clean = sound(20)
    right = np.where(np.arange(len(clean)) < 8 * RATE, clean, -clean)
    assert likeness(read_audio(np.array([clean, right]), sample_rate=RATE), clean) > 40


def test_surround_keeps_the_dialogue_and_drops_the_subwoofer():
    channels = np.zeros((6, len(CLEAN)))
    channels[2], channels[3] = CLEAN, sound(6, seed=1)
    assert likeness(read(build(channels, "flac", "flac", layout="5.1")), CLEAN) > 40


def test_surround_keeps_a_voice_that_is_only_behind():
    channels = np.zeros((6, len(CLEAN)))
    channels[5] = CLEAN
    assert likeness(2 * read(build(channels, "flac", "flac", layout="5.1")), CLEAN) > 40


def test_one_mono_stream_per_microphone_is_mixed(caplog):
    first, second, third = in_turns(3)
    samples = read(build([first, second[: 11 * RATE // 2], third], "matroska", "flac"))
    assert len(samples) == len(CLEAN)
    assert likeness(samples, CLEAN) > 40
    assert "3 mono audio streams: mixing them" in caplog.text


def second_is_default(file):
    file.streams[1].disposition = Disposition.default


def test_of_stereo_streams_the_default_one_is_used(caplog):
    tracks = [np.array([track, track]) for track in (sound(6, seed=1), CLEAN)]
    assert likeness(read(build(tracks, "matroska", "flac", prepare=second_is_default)), CLEAN) > 40
    assert "2 audio streams: using stream 1" in caplog.text


def test_mono_streams_in_two_languages_are_not_mixed(caplog):
    def label(file):
        for stream, language in zip(file.streams, ["eng", "fra"], strict=True):
            stream.metadata["language"] = language

    assert likeness(read(build([CLEAN, sound(6, seed=1)], "matroska", "flac", prepare=label)), CLEAN) > 40
    assert "using stream 0" in caplog.text


def test_stream_can_be_picked(caplog):
    data = build([sound(6, seed=1), CLEAN], "matroska", "flac", video=6)
    assert likeness(read(data, stream=1), CLEAN) > 40
    assert not caplog.text
    with pytest.raises(AudioError, match="no audio stream 2; its audio streams are 0 to 1"):
        read(data, stream=2)


@pytest.mark.parametrize(
    "name",
    ["a b.c.wav", "10:30.wav", "http:x.wav", "-x.wav", "take%d.wav", 'l\'"été".wav', "会议.wav", "x.mp3"],
)
@pytest.mark.skipif(os.name == "nt", reason="Windows forbids some of these names")
def test_any_file_name_is_only_a_name(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).write_bytes(WAV)
    with open_audio(name) as audio:
        assert audio.name == name[:-4]
        assert likeness(np.concatenate(list(audio.blocks())), CLEAN) > 40


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows names that are not text")
def test_name_that_is_not_text_becomes_text(tmp_path):
    path = tmp_path / os.fsdecode(b"caf\xe9.wav")
    path.write_bytes(WAV)
    with open_audio(path) as audio:
        assert audio.name == "caf\ufffd"
        assert sum(map(len, audio.blocks())) == len(CLEAN)


def test_tags_in_an_old_encoding_do_no_harm():
    data = build(CLEAN, "wav", "pcm_s16le", prepare=lambda file: file.metadata.update(title="caf?!"))
    assert b"caf?!" in data
    assert likeness(read(data.replace(b"caf?!", b"caf\xe9!")), CLEAN) > 40


def test_file_object_is_read_from_where_it_stands_and_left_open():
    file = io.BytesIO(b"preamble" + WAV)
    file.seek(8)
    with open_audio(file) as audio:
        assert audio.name == "audio"
        assert likeness(np.concatenate(list(audio.blocks())), CLEAN) > 40
    assert not file.closed


def test_standard_input_takes_an_mp4_with_its_index_at_the_end():
    program = "from quiparle.audio.decode import *\nwith open_audio('-') as a: print(a.name, sum(map(len, a.blocks())))"  # noqa: E501
    data = build(sound(50), "mp4", "aac")
    assert data.index(b"moov") > 300_000
    name, length = subprocess.check_output([sys.executable, "-c", program], input=data).split()
    assert (name, round(int(length) / RATE)) == (b"stdin", 50)


def test_endless_pipe_is_refused(monkeypatch):
    class Endless:
        def read(self, size):
            return bytes(size)

    monkeypatch.setattr(media, "MAX_PIPED_BYTES", 2_000_000)
    with pytest.raises(AudioError, match=r"limit of .* for a pipe; save it as a file"):
        open_audio(Endless())


def picture():
    encoder = av.CodecContext.create("png", "w")
    encoder.width, encoder.height, encoder.pix_fmt = 8, 8, "rgb24"
    return bytes(encoder.encode(av.VideoFrame.from_ndarray(np.zeros((8, 8, 3), np.uint8)))[0])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("empty.wav", b"", "is empty"),
        *[
            (f"text.{kind}", b"Some notes.\n" * 99, "is not an audio")
            for kind in ("wav", "mp3", "flac", "aac")
        ],
        ("noise.mp3", np.random.default_rng(0).bytes(50_000), "is not an audio"),
        ("notes.txt", b"Some notes.\n" * 999, "has no audio track"),
        ("photo.png", picture(), "has no audio track"),
        ("mute.mp4", build([], "mp4", "aac", video=1), "has no audio track"),
        ("unfinished.m4a", build(CLEAN, "mp4", "aac")[:20_000], "too damaged to read"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_audio_fails_at_once_with_its_name(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(AudioError, match=f"{name} .*{cause}"):
        open_audio(tmp_path / name)


def test_missing_file_and_folder_are_told_apart(tmp_path):
    with pytest.raises(AudioError, match=r"gone\.wav does not exist"):
        open_audio(tmp_path / "gone.wav")
    with pytest.raises(AudioError, match="is a folder"):
        open_audio(tmp_path)


def test_forbidden_file_says_so(monkeypatch):
    def refuse(*arguments):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr(Path, "open", refuse)  # permissions do not stop root
    with pytest.raises(AudioError, match=r"private\.wav cannot be read: permission denied"):
        open_audio("private.wav")


def test_neither_a_url_nor_a_playlist_reaches_the_network(tmp_path):
    callers = []

    def answer():
        while (connection := server.accept()[0]).recv(1):
            callers.append(connection.close())
        connection.close()

    with socket.create_server(("127.0.0.1", 0)) as server:
        embedder = threading.Thread(target=answer, daemon=True)
        embedder.start()
        url = f"http://127.0.0.1:{server.getsockname()[1]}/a.ts"
        playlist = tmp_path / "list.m3u8"
        playlist.write_text(f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{url}\n#EXT-X-ENDLIST\n")
        with pytest.raises(AudioError, match="download it first"):
            open_audio(url)
        with pytest.raises(AudioError, match="is not an audio"):
            open_audio(playlist)
        socket.create_connection(server.getsockname()).close()
        embedder.join()
    assert not callers


def test_playlist_does_not_read_other_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("secret.wav").write_bytes(WAV)
    with pytest.raises(AudioError):
        read(b"ffconcat version 1.0\nfile secret.wav\n")


@pytest.mark.parametrize("length", [0, 1, 320])
def test_shortest_files_are_read(length):
    data = WAV[: len(WAV) - 2 * (len(CLEAN) - length)]
    assert len(read(data)) == length


def test_recording_past_the_limit_is_refused_from_its_header():
    data = bytearray(build(CLEAN, "flac", "flac"))
    data[22:26] = (49 * 3600 * RATE).to_bytes(4)  # the number of samples
    with pytest.raises(AudioError, match="longer than the limit of 48 hours"):
        open_audio(io.BytesIO(data))


def test_limit_holds_when_the_header_understates(monkeypatch):
    with open_audio(io.BytesIO(WAV)) as audio:
        monkeypatch.setattr(decode, "MAX_HOURS", 1 / 3600)
        with pytest.raises(AudioError, match="longer than the limit"):
            list(audio.blocks())


def test_part_of_a_recording():
    assert np.array_equal(read(WAV, start=1.5, end=5), read(WAV)[24_000:80_000])
    assert len(read(WAV, start=7)) == 0
    with pytest.raises(UsageError, match="before the end"):
        read(WAV, start=2, end=1)


@pytest.mark.parametrize(
    "array",
    [
        CLEAN.astype(np.float64),
        (CLEAN * 2**15).astype(np.int16),
        (CLEAN * 2**15).astype(">i2"),
        (CLEAN * 2**31).astype(np.int32),
        (CLEAN * 2**15).astype(np.int64),
        (CLEAN * 128 + 128.5).astype(np.uint8),
        CLEAN[:, None],
        np.array([CLEAN, -CLEAN]),
        np.array([CLEAN, CLEAN]).T,
    ],
    ids=lambda array: f"{array.dtype} {array.shape}",
)
def test_arrays_of_any_type_and_axis_order(array):
    assert likeness(read_audio(array, sample_rate=RATE), CLEAN) > 30


def test_samples_that_are_not_numbers_become_silence():
    spoilt = sound(6, 48_000)
    spoilt[[10, 20, 30]] = np.nan, np.inf, -1e38
    for samples in (
        read_audio(spoilt, sample_rate=48_000),
        read(build(spoilt, "wav", "pcm_f32le", rate=48_000)),
    ):
        assert np.abs(samples).max() < 1
        assert likeness(samples, CLEAN) > 50
    assert np.isnan(spoilt[10]), "the caller's array is left alone"


@pytest.mark.parametrize(
    ("source", "rate", "cause"),
    [
        (CLEAN, None, "needs its sample_rate"),
        (CLEAN, 44.1, "whole number from 1000"),
        (CLEAN.astype(complex), RATE, "integers or floats"),
        (np.zeros((2, 2, 99)), RATE, "shape"),
        (np.zeros((80, 300)), RATE, "shape"),
        ("a.wav", RATE, "sample_rate is for NumPy arrays"),
        (io.StringIO("text"), None, "binary mode"),
        ([0.0, 0.1], None, "not list"),
    ],
)
def test_wrong_use_is_explained(source, rate, cause):
    with pytest.raises(UsageError, match=cause):
        open_audio(source, sample_rate=rate)


@pytest.mark.parametrize("codec", ["flac", "opus", "mp3", "aac", "mulaw"])
def test_encoded_clip_comes_back_in_step(codec, caplog):
    samples = read(encode(CLEAN, codec))
    assert 0 <= len(samples) - len(CLEAN) < 1024
    assert delay(samples, CLEAN, 2) == 0
    assert likeness(samples, CLEAN) > 15
    assert not caplog.text


def test_lower_bit_rate_gives_a_smaller_clip():
    assert len(encode(CLEAN, "opus", 8_000)) < len(encode(CLEAN, "opus", 32_000)) / 2

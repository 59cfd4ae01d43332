"""Whatever was indexed plays, and what is heard at a time is what was analysed at that time."""

import io
import wave
from functools import cache

import av
import numpy as np
import pytest
from audio.building import RATE, build
from web.shelving import shelve

from quiparle.audio.decode import read_audio
from quiparle.audio.playback import Playback
from quiparle.core.result import Recording, Result, Speaker, Turn
from quiparle.web.sound import PIECE

SECONDS = 24


def rising(rate=RATE, lowest=500):
    """A tone whose pitch tells the time: it rises by 100 Hz a second."""
    time = np.arange(SECONDS * rate) / rate
    return (0.3 * np.sin(2 * np.pi * (lowest + 50 * time) * time)).astype(np.float32)


def pitch(samples):
    return np.abs(np.fft.rfft(samples * np.hanning(len(samples)), RATE)).argmax()


def made(container, codec, rate=RATE, **more):
    return build(rising(rate), container, codec, rate=rate, layout="mono", **more)


def variable_rate(file):
    file.streams[0].options = {"abr": "1"}


def damaged(data):
    return data[:30_000] + np.random.default_rng(0).bytes(12_000) + data[42_000:]


# Each file, and whether the browser gets it as it is.
FILES = {
    "plain.wav": (lambda: made("wav", "pcm_s16le"), True),
    "plain.flac": (lambda: made("flac", "flac"), True),
    "constant.mp3": (lambda: made("mp3", "libmp3lame"), True),
    "video.mp4": (lambda: made("mp4", "aac", video=SECONDS), True),
    "variable.mp3": (lambda: made("mp3", "libmp3lame", prepare=variable_rate), False),
    "damaged.mp3": (lambda: damaged(content("constant.mp3")), False),
    "old.aiff": (lambda: made("aiff", "pcm_s16be"), False),
    "old.wma": (lambda: made("asf", "wmav2"), False),
    "broadcast.ts": (lambda: made("mpegts", "mp2"), False),
    "joined.ts": (lambda: content("broadcast.ts") * 2, False),
    "chained.ogg": (lambda: made("ogg", "flac") * 2, False),
    "late.mkv": (lambda: made("matroska", "flac", video=SECONDS, retime=lambda time: time + 3), False),
    "gap.mkv": (lambda: made("matroska", "flac", retime=lambda time: None if 6 < time < 12 else time), False),
    "microphones.mkv": (lambda: build([0 * rising(), rising()], "matroska", "flac", layout="mono"), False),
}


@cache
def content(name):
    return FILES[name][0]()


@pytest.fixture
def stored(tmp_path):
    def stored(name, data=None, stream=None):
        (path := tmp_path / name).write_bytes(data or content(name))
        samples = read_audio(path, stream=stream)
        recording = Recording(path.stem, len(samples) / RATE)
        shelve(path, Result(recording, speakers=(Speaker("S1"),), turns=(Turn(0, 1, "S1"),)), stream)
        return path, samples

    return stored


@pytest.mark.parametrize("name", FILES)
def test_any_stretch_is_on_the_clock_of_the_analysis(stored, name):
    path, samples = stored(name)
    playback = Playback(path, None, len(samples) / RATE)
    assert bool(playback.native_type) == FILES[name][1]
    for start in (len(samples) / RATE - 1, 0.1, 15, 10, 10.25, 4.2):
        first, count = round(start * RATE), RATE // 4
        heard = np.frombuffer(playback.read(first, count), "<i2") / 32767
        assert abs(pitch(heard) - pitch(samples[first : first + count])) <= 1  # 10 ms


def test_the_stream_that_was_indexed_is_the_one_that_plays(stored, ask):
    _, samples = stored(
        "two.mkv", build([rising(), rising(lowest=3000)], "matroska", "flac", layout="mono"), 1
    )
    with wave.open(io.BytesIO(ask("/sound/1").body)) as sound:
        heard = np.frombuffer(sound.readframes(sound.getnframes()), "<i2") / 32767
    np.testing.assert_allclose(heard, samples, atol=1e-4)


@pytest.mark.parametrize("name", ["plain.wav", "old.aiff"])
def test_ranges_are_parts_of_the_whole(stored, ask, name):
    stored(name)
    whole = ask("/sound/1").body
    assert name != "plain.wav" or whole == content(name)
    parts = {"0-1": (0, 2), "41-46": (41, 47), "7001-7003": (7001, 7004), "0-": (0, PIECE)}
    for wanted, (start, end) in (parts | {"-9": (len(whole) - 9, len(whole))}).items():
        response = ask("/sound/1", Range=f"bytes={wanted}")
        assert (response.status, response.body) == (206, whole[start:end])
        assert response.headers["content-range"] == f"bytes {start}-{end - 1}/{len(whole)}"
    assert ask("/sound/1", Range=f"bytes={len(whole)}-").status == 416
    assert ask("/sound/1", Range="lines=1-2").body == whole


def test_a_recording_too_long_for_a_wav_header_keeps_its_length(ask, tmp_path):
    (path := tmp_path / "days.aiff").write_bytes(content("old.aiff"))
    shelve(path, Result(Recording("days", 40 * 3600)))
    response = ask("/sound/1", Range="bytes=0-")
    assert response.headers["content-range"].endswith(f"/{44 + 40 * 3600 * RATE * 2}")
    with av.open(io.BytesIO(response.body)) as container:
        assert next(container.decode(audio=0)).sample_rate == RATE


LISTEN = """async (audio) => {
  const context = new AudioContext({ sampleRate: 16000 });
  const analyser = new AnalyserNode(context, { fftSize: 1024, smoothingTimeConstant: 0 });
  context.createMediaElementSource(audio).connect(analyser).connect(context.destination);
  const levels = new Float32Array(512);
  await audio.play();
  for (let tries = 0; tries < 1000; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    analyser.getFloatFrequencyData(levels);
    if (audio.currentTime > 17.15 && Math.max(...levels) > -40) break;
  }
  return [audio.currentTime, (levels.indexOf(Math.max(...levels)) * 16000) / 1024];
}"""


@pytest.mark.browser
@pytest.mark.parametrize("name", [name for name in FILES if name.partition(".")[0] not in ("joined", "gap")])
def test_the_browser_plays_the_right_moment(stored, server, page, name):
    _, samples = stored(name)
    page.goto(f"{server.url}#/recording?id=1&at=17")
    time, heard = page.locator("audio").evaluate(LISTEN)
    assert time > 17
    assert heard == pytest.approx(pitch(samples[round(time * RATE) :][:1024]), abs=40)  # 0.4 s

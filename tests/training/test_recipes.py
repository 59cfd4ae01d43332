"""`quiparle train voices`, `world` and `events`, on a corpus cut from the sample."""

import re
import shlex
import shutil
import sys
import wave

import numpy as np
import pytest
from models.sounds import RATE, SAMPLE, clapping, jingle

import quiparle
from quiparle import formats, training
from quiparle.audio.decode import read_audio
from quiparle.audio.features import Spectrogram, filter_bank, mel_bin
from quiparle.cli import main
from quiparle.core.options import Options
from quiparle.loader import Models
from quiparle.models.segmentation.events import CLASSES
from quiparle.training import augment
from quiparle.training.corpus import SOUNDS, load_corpus, read_manifest
from quiparle.training.events.scenes import UNKNOWN, Scenes
from quiparle.training.gmm import train_world

PAGE = (SAMPLE.parents[1] / "docs" / "training.md").read_text(encoding="utf-8")
MANIFEST = re.search(r"```csv\n(.*?)```", PAGE, re.DOTALL)[1]
TORCH = pytest.mark.torch
SMALL = {
    "voices": ["--steps", "20"],
    "world": ["--components", "4", "--rank", "4"],
    "events": ["--steps", "20"],
}


def write(path, samples):
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes((samples * 32767).astype(np.int16).tobytes())


@pytest.fixture(scope="module")
def clips(tmp_path_factory):
    folder, samples = tmp_path_factory.mktemp("corpus"), read_audio(SAMPLE)
    (reference,) = formats.read(SAMPLE.with_suffix(".rttm"))
    for name, speaker in zip(("ada", "ben"), reference.speakers, strict=False):
        turns = [turn for turn in reference.turns if turn.speaker == speaker.id]
        parts = [samples[int(turn.start * RATE) : int(turn.end * RATE)] for turn in turns]
        write(folder / "speech" / f"{name}.wav", np.concatenate(parts))
    write(folder / "music" / "ballad.wav", jingle(3)[::-1])
    write(folder / "music" / "jingle.wav", jingle(3))
    write(folder / "sounds" / "applause.wav", clapping(2))
    write(folder / "sounds" / "hall.wav", clapping(1) * np.exp(-np.arange(RATE) / 1000))
    write(folder / "talk.opus", samples[: 17 * RATE])
    (folder / "corpus.tsv").write_text(MANIFEST)
    return folder


@pytest.fixture
def folder(clips, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(clips, tmp_path / "corpus"))
    return tmp_path / "corpus"


@pytest.mark.parametrize(
    "recipe", ["world", pytest.param("voices", marks=TORCH), pytest.param("events", marks=TORCH)]
)
def test_commands_of_the_manual_give_a_model_that_runs(folder, recipe):
    if recipe != "world":
        pytest.importorskip("torch", reason="needs the `train` extra")
    train, use = re.search(rf"^quiparle (train {recipe} .*)\nquiparle (.*)", PAGE, re.MULTILINE).groups()
    assert main([*shlex.split(train), *SMALL[recipe], "--threads", "1"]) == 0
    assert main([*shlex.split(use), "-o", "talk.json", "--threads", "1"]) == 0
    assert formats.read(folder / "talk.json")[0].recording.duration == 17


def _halves(speaker):
    """One person of the sample: the earlier speech to train on, and the later to test on."""
    samples, [reference] = read_audio(SAMPLE), formats.read(SAMPLE.with_suffix(".rttm"))
    turns = [turn for turn in reference.turns if turn.speaker == reference.speakers[speaker].id]
    speech = np.concatenate([samples[int(turn.start * RATE) : int(turn.end * RATE)] for turn in turns])
    return np.array_split(speech, 2)


@TORCH
def test_voices_recipe_learns_to_tell_people_apart_through_any_microphone(folder):
    pytest.importorskip("torch", reason="needs the `train` extra")
    (ada, ada_later), (ben, ben_later) = _halves(0), _halves(1)
    write(folder / "speech" / "ada.wav", ada)
    write(folder / "speech" / "ben.wav", ben)
    quiparle.train_voices("corpus.tsv", "mine.onnx", steps=300, threads=1)
    random, models = np.random.default_rng(0), Models(Options(voice_model="mine.onnx"))
    heard = [
        Spectrogram.of(
            augment.degraded(np.roll(speech, random.integers(RATE * 9)), random, [], narrow=narrow)
        )
        for speech in (ada_later, ben_later)
        for narrow in [False, True] * 5
    ]
    vectors, women = models.voice_model.embed([one[:200] for one in heard], "wide"), np.arange(20) < 10
    scores, same = vectors @ vectors.T, women[:, None] == women
    assert (scores[same & ~np.eye(20, dtype=bool)][:, None] > scores[~same]).mean() > 0.9
    odds = [models.voice_model.female_odds(one, [np.arange(len(one))])[0] for one in heard]
    assert ((np.array(odds) > 0) == women).mean() >= 0.9
    with pytest.raises(quiparle.ModelError, match="train calibration"):
        _ = models.calibration


@TORCH
def test_events_recipe_learns_to_tell_speech_from_music(folder):
    pytest.importorskip("torch", reason="needs the `train` extra")
    quiparle.train_events("corpus.tsv", "mine.onnx", steps=120, threads=1)
    model = Models(Options(events_model="mine.onnx")).events
    talk, tune = (
        np.median(model.logits(Spectrogram.of(sound)), axis=0) for sound in (_halves(2)[0], jingle(5))
    )
    speech, music = CLASSES.index("speech"), CLASSES.index("music")
    assert talk[speech] > 0 > tune[speech] and tune[music] > 0 > talk[music]


def test_world_model_is_the_same_on_any_number_of_threads(folder):
    for threads in 1, 2:
        train_world("corpus.tsv", f"{threads}.npz", components=2, rank=4, threads=threads)
    with np.load("1.npz") as one, np.load("2.npz") as two:
        assert all(np.array_equal(one[name], two[name]) for name in one)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("ben.wav", "bob.wav", "corpus.tsv, line 3: there is no file"),
        ("ben.wav", "b" * 300, "corpus.tsv, line 3: there is no file"),
        (",song,", ",music,", 'line 4: kind "music" is none of speech, song, instrumental'),
        (",male", ",man", 'line 3: gender "man"'),
        (",male", ",", "no male speech"),
        (",speech,", ",noise,", 'no clip of kind "speech"'),
        ("speech/ben.wav", "corpus.tsv", "corpus.tsv is not an audio or video file"),
        ("path,", "file,", "has no header"),
    ],
)
def test_faulty_manifest_gets_one_line_and_no_model(folder, capsys, old, new, message):
    (folder / "corpus.tsv").write_text(MANIFEST.replace(old, new))
    assert main(["train", "world", "corpus.tsv", "-o", "voices.npz", *SMALL["world"]]) in (1, 2)
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line
    assert not (folder / "voices.npz").exists()


def test_too_little_speech_for_the_rank_says_how_much_is_needed(folder, capsys):
    assert main(["train", "world", "corpus.tsv", "-o", "voices.npz"]) == 2
    assert "rank 120 needs about 720 s of speech" in capsys.readouterr().err


def test_existing_model_is_kept(folder, capsys):
    (folder / "voices.npz").write_text("precious")
    assert main(["train", "world", "corpus.tsv", "-o", "voices.npz", *SMALL["world"]]) != 0
    assert "--overwrite" in capsys.readouterr().err
    assert (folder / "voices.npz").read_text() == "precious"


def test_events_without_pytorch_names_the_extra(folder, monkeypatch, capsys):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "quiparle.training.events.network", raising=False)
    monkeypatch.delattr(training, "events", raising=False)
    assert main(["train", "events", "corpus.tsv", "-o", "events.onnx"]) == 1
    assert "`train` extra" in capsys.readouterr().err


def test_clip_that_is_cut_short_gets_a_notice(folder, caplog):
    write(folder / "sounds" / "applause.wav", np.tile(clapping(1), 81))
    (item,) = load_corpus(read_manifest("corpus.tsv"), ["noise"], 1, lambda *_: None)
    assert len(item.original) == len(item.wide) == len(item.narrow) == 8000
    assert "only the first 80 s" in caplog.text


def test_truth_of_a_scene_describes_its_sound(clips):
    sounds = load_corpus(read_manifest(clips / "corpus.tsv"), SOUNDS, 1, lambda *_: None)
    scenes = Scenes(sounds, np.random.default_rng(0))
    energies, truth = map(np.concatenate, zip(*(scenes.scene() for _ in range(80)), strict=True))
    speech, music, female, narrow = (truth[:, CLASSES.index(name)] for name in CLASSES)
    assert np.isfinite(energies).all()
    assert all(((speech == said) & (music == played)).any() for said in (0, 1) for played in (0, 1))
    assert (female[speech == 0] == UNKNOWN).all()
    steps = energies.reshape(len(truth), -1, energies.shape[1]).mean(axis=1)
    treble = steps[:, mel_bin(5000) :].mean(axis=1) - steps[:, mel_bin(500) : mel_bin(3000)].mean(axis=1)
    assert treble[(narrow == 1) & (music == 0)].mean() < treble[(narrow == 0) & (music == 0)].mean() - 2


def test_mixed_band_powers_scatter_like_those_of_mixed_samples():
    random = np.random.default_rng(1)
    one, other = random.normal(size=(2, 4 * RATE)).astype(np.float32)
    first, second, both = (np.exp(filter_bank(samples)) for samples in (one, other, one + other))
    real, made, summed = (
        np.log(powers).std(axis=0).mean()
        for powers in (both, augment.mixed(first, second, random), first + second)
    )
    assert made == pytest.approx(real, rel=0.05)
    assert summed < 0.8 * real

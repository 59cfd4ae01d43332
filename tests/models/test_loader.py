"""The rule for missing models, the compiled cache, and silence on the network."""

import json
import os
import shutil
import subprocess
import sys

import numpy as np
import pytest

import quiparle
from quiparle import loader
from quiparle.audio.features import cepstra
from quiparle.core.arrays import unit
from quiparle.core.errors import ModelError
from quiparle.models import WEIGHTS
from quiparle.models.embeddings.base import VoiceModel
from quiparle.models.embeddings.campplus import CamPlusPlus


def command(*words, **environment):
    line = [sys.executable, "-m", "quiparle", *map(str, words)]
    return subprocess.run(line, env=os.environ | environment, capture_output=True, text=True, timeout=120)


@pytest.fixture
def no_models(tmp_path):
    folder = str(tmp_path / "empty")
    return {"HF_HOME": folder, "HF_HUB_CACHE": folder, "QUIPARLE_CACHE": folder, "HF_HUB_OFFLINE": "1"}


def test_with_no_model_to_be_had_bic_runs_and_says_so(sample, no_models):
    done = command("diarize", sample, "--format", "json", **no_models)
    result = json.loads(done.stdout)
    assert (result["models"]["segmentation"], len(result["speakers"])) == ("bic", 3)
    [notice] = done.stderr.splitlines()
    assert "bic" in notice and "quiparle download" in notice


@pytest.mark.parametrize("options", [["--method", "neural"], ["--voice-model", "campplus"]])
def test_a_model_that_the_user_names_is_never_substituted(sample, no_models, options):
    done = command("diarize", sample, *options, **no_models)
    assert (done.returncode, done.stdout) == (1, "")
    assert "quiparle download" in done.stderr.splitlines()[-1]


def test_a_run_with_its_models_on_disk_opens_no_socket(sample):
    quiparle.diarize(sample)
    script = (
        "import os, sys\n"
        "forbidden = 'socket.', 'subprocess.', 'os.fork'\n"
        "sys.addaudithook(lambda event, _: event.startswith(forbidden) and os._exit(9))\n"
        "from quiparle.cli import main\n"
        "assert main(['diarize', sys.argv[1]]) == 0\n"
        "assert not any('telemetry' in name or name == 'huggingface_hub' for name in sys.modules)\n"
    )
    done = subprocess.run([sys.executable, "-c", script, sample], capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr


def test_two_first_runs_then_a_corrupt_cache_then_none_give_one_result(sample, tmp_path):
    quiparle.diarize(sample, voice_model="gmm")
    words = "diarize", sample, "--voice-model", "gmm", "--format", "rttm"
    cache = {"QUIPARLE_CACHE": str(tmp_path / "cache")}
    line = [sys.executable, "-m", "quiparle", *words]
    pair = [subprocess.Popen(line, env=os.environ | cache, stdout=subprocess.PIPE, text=True) for _ in "ab"]
    outputs = [process.communicate(timeout=120)[0] for process in pair]
    compiled = list((tmp_path / "cache" / "compiled").iterdir())
    assert len(compiled) == 3
    for file in compiled:
        file.write_bytes(file.read_bytes()[:1000])
    outputs.append(command(*words, **cache).stdout)
    outputs.append(command(*words, QUIPARLE_CACHE=str(compiled[0] / "no folder can be here")).stdout)
    assert outputs == [outputs[0]] * 4
    assert outputs[0].startswith("SPEAKER interview")


def test_a_file_that_is_no_voice_model_is_refused(sample, tmp_path):
    (tmp_path / "notes.onnx").write_text("hello")
    for path in tmp_path / "notes.onnx", tmp_path / "absent.onnx", sample:
        with pytest.raises(ModelError, match=path.name):
            quiparle.diarize(sample, voice_model=path)


def test_a_campplus_file_with_other_weights_is_refused(campplus, tmp_path, monkeypatch):
    monkeypatch.setenv("QUIPARLE_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(
        "quiparle.models.embeddings.campplus.probe", lambda: np.eye(200, 80, dtype=np.float32)
    )
    with pytest.raises(ModelError, match="does not compute"):
        CamPlusPlus(campplus, 1)
    assert not (tmp_path / "cache").exists()


def test_a_voice_model_is_added_by_one_line(sample, monkeypatch, tmp_path):
    class Timbre(VoiceModel):
        name, fingerprint, dimension = "timbre", "timbre", 19
        crop, batch, crops_per_segment, segments_per_minute, noise = 200, 8, 4, 12, 100
        standard_file, reads = classmethod(lambda cls: sample), classmethod(lambda cls, head: False)

        def embed(self, crops, band):
            return unit(np.stack([cepstra(crop, 20).mean(axis=0)[1:] for crop in crops]))

    monkeypatch.setitem(loader.VOICE_MODELS, "timbre", Timbre)
    shutil.copy(WEIGHTS / "linkage-compact.json", tmp_path / "linkage-timbre.json")
    monkeypatch.setattr("quiparle.speakers.clustering.linkage.WEIGHTS", tmp_path)
    result = quiparle.diarize(sample, voice_model="timbre", speakers=3)
    assert (result.models["voice"], len(result.speakers)) == ("timbre", 3)

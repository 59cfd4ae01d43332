"""The plumbing that the published figures rest on."""

import importlib
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from quiparle import formats
from quiparle.audio.decode import read_audio

ROOT = Path(__file__).parents[1]

pytestmark = pytest.mark.skipif(os.name != "posix", reason="the benchmarks need POSIX")


@pytest.fixture
def load(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def test_spliced_reference_follows_the_spliced_audio(load, tmp_path):
    corpus = load("corpus")
    (sample,) = corpus.recordings(ROOT / "samples")
    long = corpus.splice([sample], 70, tmp_path / "long.wav", times=2)
    original, spliced = read_audio(sample), read_audio(long)
    assert len(spliced) == 140 * 16_000
    assert np.allclose(spliced[70 * 16_000 :][: len(original)], original, atol=1e-4)
    (once,), (joined,) = (formats.read(path.with_suffix(".rttm")) for path in (sample, long))
    starts = [turn.start for turn in joined.turns]
    for shift in 0, len(original) / 16_000, 70:
        assert pytest.approx(shift + once.turns[1].start, abs=0.002) in starts
    assert max(turn.end for turn in joined.turns) == pytest.approx(140)


def test_peak_memory_is_the_measured_process_s_own(load):
    ballast = np.ones(300_000_000, np.uint8)
    cost = load("timing").run([sys.executable, "-S", "-c", "b'x' * 100_000_000"])
    assert 100 < cost.megabytes < ballast.nbytes / 2e6


def test_system_that_returns_the_reference_scores_zero_and_a_failure_spares_the_other_rows(
    load, monkeypatch, capsys
):
    benchmark, timing = load("diarization"), load("timing")

    def oracle(*words):
        if "bic" in words:
            raise timing.RunError("broken")
        if "--output-dir" in words:
            folder, *files = words[words.index("--output-dir") + 1 :]
            for file in files:
                shutil.copy(file.with_suffix(".rttm"), folder)
        return timing.Cost(2.0, 50.0)

    monkeypatch.setattr(benchmark, "quiparle", oracle)
    options = ["--only", "gmm,bic", "--parts", "speed,accuracy,steadiness,scale,latency", "--minutes", "0.5"]
    monkeypatch.setattr(sys, "argv", ["diarization.py", str(ROOT / "samples"), *options])
    assert benchmark.main() == 1
    output = capsys.readouterr()
    cells = [cell.strip() for cell in output.out.splitlines()[2].strip("|").split("|")]
    assert cells[:9] == ["gmm", "15", "50", "0.0", "0.0", "0.0", "0.0", "1 of 1", "0.0"]
    assert cells[9:] == ["1.0×", "50 → 50", "0.0 → 0.0", "3 → 3 of 3", "2.00", "2.00"]
    assert "error: bic, speed: broken" in output.err

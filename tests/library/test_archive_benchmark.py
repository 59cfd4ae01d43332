import argparse
import importlib
from pathlib import Path

import pytest

from quiparle.api import voices
from quiparle.core.result import Recording, Result, Speaker, Turn


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module("archive")


def test_links_are_counted_against_who_a_voice_was_before(benchmark):
    def recordings(*casts):
        return [
            Result(
                Recording(cast, 9),
                speakers=tuple(map(Speaker, cast)),
                turns=tuple(Turn(start, start + 1, who) for start, who in enumerate(cast)),
            )
            for cast in casts
        ]

    assert benchmark.link_counts(recordings("ab", "ac", "b"), recordings("12", "12", "3")) == (1, 1, 2)


def test_generated_library_is_one_that_the_product_reads_and_links_to(benchmark, library, tmp_path):
    figures = benchmark.scale(argparse.Namespace(keep=library, voice_model="gmm", hours=2), tmp_path)
    assert "find the commonest word (100 hits)" in figures
    assert 25 <= len(voices.voices()) < 30 and voices.voice("Person 1").recordings > 1

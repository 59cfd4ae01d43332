"""The frame that all commands share: help, exit codes, and faults from outside."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from quiparle.cli import COMMANDS, main

DIARIZE = ["diarize", "--voice-model", "gmm"]


def start(*words, **options):
    line = [sys.executable, "-m", "quiparle", *map(str, words)]
    return subprocess.Popen(line, **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | options)


def test_help_loads_nothing_heavy():
    script = (
        "import contextlib, sys\n"
        "from quiparle.cli import COMMANDS, main\n"
        "for command in COMMANDS:\n"
        "    with contextlib.suppress(SystemExit): main([command, '--help'])\n"
        "sys.exit(' '.join({'numpy', 'av', 'openvino', 'rich'} & set(sys.modules)) or None)\n"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("usage: quiparle") == len(COMMANDS)


def test_a_bad_input_gets_one_line_and_the_others_still_run(sample, tmp_path, capsys):
    (notes := tmp_path / "notes.mp3").write_text("not audio")
    assert main([*DIARIZE, str(notes), str(sample), "--output-dir", str(tmp_path / "out")]) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert line.startswith(f"error: {notes}")
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["interview.json"]


def test_wrong_usage_exits_with_2(sample, capsys):
    assert main([*DIARIZE, str(sample), "--speakers", "0"]) == 2
    assert "number of speakers" in capsys.readouterr().err


def test_any_name_gives_rttm_of_ten_fields(sample, tmp_path, capsys):
    odd = shutil.copy(sample, tmp_path / 'l\'été "2" v1.0 広島.opus')
    assert main([*DIARIZE, str(odd), "--format", "rttm"]) == 0
    assert {len(line.split()) for line in capsys.readouterr().out.splitlines()} == {10}


def test_options_may_stand_between_the_inputs(sample, tmp_path):
    other = shutil.copy(sample, tmp_path / "other.opus")
    assert (
        main(["diarize", str(sample), "--method", "bic-fast", str(other), "--output-dir", str(tmp_path)]) == 0
    )
    assert len(list(tmp_path.glob("*.json"))) == 2


def test_many_short_files_come_out_in_order_and_alike(sample, tmp_path, capsys):
    copies = [str(shutil.copy(sample, tmp_path / f"{number}.opus")) for number in range(10)]
    Path(copies[4]).write_text("not audio")
    assert main([*DIARIZE, *copies, "--format", "json"]) == 1
    results = list(map(json.loads, capsys.readouterr().out.splitlines()))
    assert "".join(result["recording"]["name"] for result in results) == "012356789"
    assert all(result["turns"] == results[0]["turns"] for result in results)


def test_standard_input(sample):
    output, _ = start(*DIARIZE, "-", "--format", "json", stdin=subprocess.PIPE).communicate(
        sample.read_bytes()
    )
    assert len(json.loads(output)["speakers"]) == 3


def test_a_closed_pipe_is_silent(sample):
    reader, writer = os.pipe()
    os.close(reader)
    process = start(*DIARIZE, sample, stdout=writer)
    os.close(writer)
    assert (process.communicate()[1], process.returncode) == (b"", 141)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_gets_one_line(sample):
    with Path("/dev/full").open("w") as full:
        process = start(*DIARIZE, sample, "--format", "json", stdout=full)
    [line] = process.communicate()[1].decode().splitlines()
    assert (process.returncode, "No space left" in line) == (1, True)


def test_ctrl_c_leaves_only_whole_files(sample, tmp_path):
    copies = [shutil.copy(sample, tmp_path / f"{number}.opus") for number in range(60)]
    (notes := tmp_path / "notes.wav").write_text("its error shows that work has started")
    process = start(*DIARIZE, copies[0], notes, *copies[1:], "--output-dir", tmp_path / "out")
    process.stderr.readline()
    process.send_signal(signal.SIGINT)
    assert (process.stderr.read(), process.wait()) == (b"interrupted\n", 130)
    assert all(json.loads(path.read_text())["turns"] for path in (tmp_path / "out").iterdir())

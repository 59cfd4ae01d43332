import argparse
import errno
import json
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from quiparle import formats
from quiparle.cli import main
from quiparle.cli.outputs import Outputs, add_output_options
from quiparle.core.errors import OutputError, UsageError
from quiparle.core.files import write_file
from quiparle.core.paths import distinct_stems

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX files")


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def outputs(options, *inputs):
    parser = argparse.ArgumentParser()
    add_output_options(parser)
    return Outputs(parser.parse_args(options.split()), inputs or ["news.wav"])


def files():
    return sorted(path.as_posix() for path in Path().rglob("*") if path.is_file())


def test_each_file_takes_the_format_of_its_suffix(talk, capsys):
    outputs("-o a.rttm -o a.JSON -o a.seglst.json").emit("news.wav", talk)
    assert Path("a.rttm").read_text().startswith("SPEAKER")
    assert formats.read("a.JSON") == [talk]
    assert "session_id" in Path("a.seglst.json").read_text()
    assert capsys.readouterr().out == ""


def test_output_folder_is_made_only_when_there_is_a_result(talk):
    destination = outputs("--output-dir x/y --format rttm --format TextGrid", "a.b.wav", "-")
    assert list(Path().iterdir()) == []
    destination.emit("a.b.wav", talk)
    destination.emit("-", talk)
    assert files() == ["x/y/a.b.TextGrid", "x/y/a.b.rttm", "x/y/stdin.TextGrid", "x/y/stdin.rttm"]


def test_several_results_print_as_json_lines_with_distinct_names(talk, capsys):
    destination = outputs("--format json", "a/news.wav", "b/news.wav")
    destination.emit("a/news.wav", talk)
    destination.emit("b/news.wav", talk)
    printed = capsys.readouterr().out
    assert [json.loads(line)["recording"]["name"] for line in printed.splitlines()] == ["a_news", "b_news"]
    Path("all.json").write_text(printed)
    assert len(formats.read("all.json")) == 2


def test_without_options_a_summary_is_printed(talk, capsys):
    outputs("").emit("news.wav", talk)
    assert capsys.readouterr().out.startswith("news: 0:20, 2 speakers")


@pytest.mark.parametrize(
    "expected",
    [
        {"x/2020/a.wav": "2020_a", "x/2021/a.wav": "2021_a", "x/b.wav": "b"},
        {"x/in/a.wav": "x_in_a", "y/in/a.wav": "y_in_a"},
        {"a.wav": "a_wav", "a.mp3": "a_mp3"},
        {"x/a.wav": "x_a_wav", "x/a.mp3": "x_a_mp3", "y/a.wav": "y_a"},
        {"x/A.wav": "x_A", "y/a.wav": "y_a"},
        {"A.wav": "A", "a.wav": "a_2"},
        {"x/a.wav": "x_a_2", "y/a.wav": "y_a", "x_a.wav": "x_a"},
        {"x/é.wav": "x_é", "y/e\u0301.wav": "y_e\u0301"},
    ],
)
def test_inputs_with_one_stem_are_told_apart(expected):
    assert distinct_stems(expected) == expected


@pytest.mark.parametrize(
    ("options", "inputs"),
    [
        ("-o a.docx", "a.wav"),
        ("--format docx", "a.wav"),
        ("-o a.json", "a.wav b.wav"),
        ("-o a.json -o ./A.json", "a.wav"),
        ("--format srt", "a.wav b.wav"),
        ("--format json --format rttm", "a.wav"),
        ("--output-dir out", "a.wav a.wav"),
    ],
)
def test_wrong_usage_is_refused_before_work(options, inputs):
    with pytest.raises(UsageError):
        outputs(options, *inputs.split())


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o news.json", "--overwrite"),
        ("--output-dir . --format json", "--overwrite"),
        ("-o missing/a.json", "no folder"),
        ("--output-dir news.json --format json", "cannot be written"),
        ("-o . --format json", "is a folder"),
    ],
)
def test_output_that_would_fail_is_refused_before_work(options, message):
    Path("news.json").write_text("corrections")
    with pytest.raises(OutputError, match=message):
        outputs(options)
    assert files() == ["news.json"]


@posix
@pytest.mark.parametrize("link", [os.link, os.symlink])
def test_input_is_never_replaced(link):
    Path("news.wav").write_text("audio")
    link("news.wav", "a.json")
    with pytest.raises(OutputError, match="one of the inputs"):
        outputs("-o a.json --overwrite")


@pytest.mark.parametrize("links", [True, False])
def test_file_that_appears_during_the_work_is_kept(talk, monkeypatch, links):
    def unsupported(*_):
        raise OSError(errno.EPERM, "no links on this disk")

    if not links:
        monkeypatch.setattr(os, "link", unsupported)
    destination = outputs("-o a.rttm -o b.rttm")
    Path("b.rttm").write_text("corrections")
    with pytest.raises(OutputError, match="already exists"):
        destination.emit("news.wav", talk)
    assert files() == ["a.rttm", "b.rttm"]
    assert Path("b.rttm").read_text() == "corrections"


def test_full_disk_leaves_the_old_file_whole(monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    Path("a").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OutputError, match="No space"):
        write_file("a", "new", overwrite=True)
    assert (files(), Path("a").read_text()) == (["a"], "old")


@posix
def test_overwriting_keeps_the_link_and_the_permissions():
    Path("real").touch(0o600)
    Path("link").symlink_to("real")
    write_file("link", b"new", overwrite=True)
    assert Path("link").is_symlink()
    assert (Path("real").read_bytes(), Path("real").stat().st_mode & 0o777) == (b"new", 0o600)


@posix
def test_named_pipe_is_written_to(talk):
    os.mkfifo("a.uem")
    received = []
    reader = threading.Thread(target=lambda: received.append(Path("a.uem").read_text()), daemon=True)
    reader.start()
    outputs("-o a.uem").emit("news.wav", talk)
    reader.join(30)
    assert received == ["news 1 0.000 20.000\n"]


@posix
def test_dev_stdout_adds_to_a_redirection(talk):
    formats.write(talk, "a.json")
    Path("log").write_text("before\n")
    with Path("log").open("a") as log:
        command = [
            sys.executable,
            "-m",
            "quiparle",
            "convert",
            "a.json",
            "-o",
            "/dev/stdout",
            "--format",
            "uem",
        ]
        subprocess.run(command, stdout=log, check=True)
    assert Path("log").read_text() == "before\nnews 1 0.000 20.000\n"


def test_checking_outputs_imports_nothing_heavy():
    code = "import sys, quiparle.cli.results; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert not {"numpy", "rich", "bs4"} & set(modules.split())


def test_convert_renames_by_id_or_by_name(talk):
    formats.write(talk, "a.json")
    assert main(["convert", "a.json", "--name", "Ada=Grace", "--name", "S2=E=mc2", "-o", "b.json"]) == 0
    speakers = formats.read("b.json")[0].speakers
    assert [(speaker.name, speaker.confidence) for speaker in speakers] == [("Grace", None), ("E=mc2", None)]


def test_convert_lists_the_speakers_for_an_unknown_one(talk, capsys):
    formats.write(talk, "a.json")
    assert main(["convert", "a.json", "--name", "S3=Bob"]) == 2
    assert "S1, S2" in capsys.readouterr().err


def test_convert_splits_a_file_of_several_recordings_within_the_folder():
    text = "".join(f"SPEAKER {name} 1 0 1 <NA> <NA> x <NA> <NA>\n" for name in ("a", "b.1", "../c"))
    Path("a.rttm").write_text(text)
    assert main(["convert", "a.rttm", "--output-dir", "out", "--format", "seg"]) == 0
    assert files() == ["a.rttm", "out/.._c.seg", "out/a.seg", "out/b.1.seg"]
    assert main(["convert", "a.rttm", "--output-dir", ".", "--format", "rttm", "--overwrite"]) == 1
    assert Path("a.rttm").read_text() == text

import shutil
import sqlite3
from contextlib import closing, contextmanager

import pytest

from quiparle.api import archive, voices
from quiparle.api.indexing import index
from quiparle.audio.decode import read_audio
from quiparle.core.errors import AudioError, LibraryError, ModelError
from quiparle.indexing import run as indexing
from quiparle.indexing.run import IndexReport
from quiparle.library.store import Store
from quiparle.pipeline import Pipeline


@pytest.fixture
def folder(record):
    record("radio/2020/first.wav", (0, 17))
    return record("radio/second.wav", (23.2, 30), (36.1, 48.4)).parent


@pytest.fixture
def diarized(monkeypatch):
    """The recordings that were diarized."""
    names, analyse = [], Pipeline.analyse
    monkeypatch.setattr(
        Pipeline, "analyse", lambda self, audio: names.append(audio.name) or analyse(self, audio)
    )
    return names


def tag(path):
    with path.open("ab") as file:
        file.write(b"LIST\4\0\0\0INFO")


def test_bad_file_is_reported_and_a_second_run_does_nothing(folder, cli, diarized):
    (folder / "broken.mp3").write_text("no sound")
    (folder / "cover.jpg").write_text("no sound")
    (folder / "loop").symlink_to(folder)
    assert cli("index", folder, status=1).count("error:") == 1 and "broken.mp3" in cli.notes
    (folder / "broken.mp3").unlink()
    assert cli("index", folder, folder / "loop" / "second.wav").startswith(
        "0 added, 0 updated, 0 moved, 2 un"
    )
    assert sorted(diarized) == ["first", "second"]


def test_moved_swapped_and_retagged_files_are_recognised(folder, diarized):
    index(folder)
    before, first, second = archive.export("first"), folder / "2020" / "first.wav", folder / "second.wav"
    first.rename(spare := folder / "spare.wav"), second.rename(first), spare.rename(second)
    assert index(folder) == IndexReport(0, 0, 2, 0, ())
    tag(second)
    assert index(folder) == IndexReport(0, 0, 0, 2, ())
    assert len(diarized) == 2
    tag(second.rename(folder / "caf\udce9.wav"))
    assert index(folder) == IndexReport(0, 0, 1, 1, ())
    assert archive.export(folder / "caf\udce9.wav").turns == before.turns


def test_copy_is_another_recording_and_an_absent_drive_deletes_nothing(folder, caplog):
    index(folder / "second.wav")
    shutil.copy(folder / "second.wav", folder / "copy.wav")
    assert index(folder / "copy.wav").added == 1
    shutil.rmtree(folder)
    assert "does not exist" in str(index(folder).failures)
    folder.mkdir()
    index(folder)
    assert len(archive.recordings()) == 2 and "2 indexed files were not found" in caplog.text


def test_enrolling_names_throughout_without_the_audio(folder, record, monkeypatch):
    monkeypatch.setenv("QUIPARLE_VOICE_MODEL", "compact")
    index(folder)
    shutil.rmtree(folder)
    assert voices.enroll("Baker", record("clip.wav", "baker")).recordings == 2
    assert [round(hit.start) for hit in archive.find(who="Baker")] == [0, 12, 6]


def test_words_come_later_on_the_corrected_turns(folder, recogniser, diarized):
    index(path := folder / "2020" / "first.wav")
    archive.reassign("first", 14, to="Dan")
    archive.correct_words("first", 2.9, 3.6, "typed")
    assert index(path, transcribe=True).updated == 1
    assert index(path, transcribe=True).unchanged == index(path).unchanged == 1
    assert [hit.speaker for hit in archive.find("w14")] == ["Dan"]
    assert len(archive.find('"w2 typed w4"')) == len(diarized) == recogniser.calls == 1


def correct(recording):
    voices.rename_voice(archive.export(recording).turns[0].speaker, "Host")
    archive.reassign(recording, 14, to="Dan")
    archive.correct_words(recording, 6.9, 7.6, "typed")


def test_changed_audio_is_redone_in_full_and_corrections_follow_their_sound(record, recogniser, caplog):
    index(path := record("talk.wav", (0, 23.2)), transcribe=True)
    correct("talk")
    record("talk.wav", (41.3, 44.53), (0, 23.2), gain=0.5)
    assert index(path).updated == 1 and recogniser.calls == 2
    assert [round(hit.start) for hit in archive.find(who="Host", limit=1) + archive.find(who="Dan")] == [
        4,
        15,
    ]
    assert [word.start for word in archive.export("talk").words if word.text == "typed"] == [10.2]

    record("talk.wav", (30, 54))
    index(path)
    assert archive.find("typed") == archive.find(who="Dan") == []
    assert "0:10, 0:15 is no longer in the file" in caplog.text


def test_one_model_indexes_until_the_library_is_moved(folder, other_model, recogniser, monkeypatch, caplog):
    shutil.copy(other_model, model := folder / "model.npz")
    index(folder / "2020", voice_model=model, transcribe=True)
    with pytest.raises(ModelError, match="--upgrade"):
        index(folder)
    monkeypatch.delenv("QUIPARLE_VOICE_MODEL")
    model.rename(away := folder / "away.npz")
    with pytest.raises(ModelError, match="there is no file"):
        index(folder)
    away.rename(model)
    assert index(folder).added == 1
    correct("first")
    before = archive.export("first")

    (folder / "second.wav").rename(folder.parent / "second.wav")
    assert index(upgrade=True, voice_model="gmm").updated == 1
    assert "1 recordings have no voiceprints" in caplog.text
    assert archive.export("first") == before and recogniser.calls == 1
    (folder.parent / "second.wav").rename(folder / "second.wav")
    assert index(folder).updated == 1
    with Store().reading() as db:
        assert db.execute("SELECT count(*) FROM recordings WHERE outdated").fetchone() == (0,)


def test_after_a_full_disk_running_again_finishes(folder, monkeypatch, library):
    index(folder / "2020")
    writing = Store.writing

    @contextmanager
    def on_a_full_disk(self, **options):
        with writing(self, **options) as db:
            db.execute("PRAGMA max_page_count = 1")
            yield db

    with monkeypatch.context() as patch, pytest.raises(LibraryError, match="disk is full"):
        patch.setattr(Store, "writing", on_a_full_disk)
        index(folder)
    assert index(folder) == IndexReport(1, 0, 0, 1, ())
    with closing(sqlite3.connect(library)) as db:
        assert db.execute("PRAGMA integrity_check").fetchone() == ("ok",)


def test_two_runs_at_once_index_a_file_once(folder, monkeypatch):
    plan = indexing.Run.plan

    def overtaken(*arguments):
        jobs = plan(*arguments)
        monkeypatch.setattr(indexing.Run, "plan", plan)
        index(folder / "second.wav")
        archive.reassign("second", 2, to="Dan")
        return jobs

    monkeypatch.setattr(indexing.Run, "plan", overtaken)
    index(folder / "second.wav")
    assert len(archive.recordings()) == len(archive.find(who="Dan")) == 1


def test_files_side_by_side_give_the_same_library(record, tmp_path):
    for number in range(9):
        record(f"clips/{number}.wav", (6 * number, 6 * number + 5))
    for threads in 1, 2:
        index(tmp_path / "clips", threads=threads, library=tmp_path / f"{threads}.db")
    one, two = ([archive.export(n + 1, library=tmp_path / f"{t}.db") for n in range(9)] for t in (1, 2))
    assert one == two


def test_clips_hold_the_sound_of_the_hits(folder, cli, tmp_path):
    index(folder / "2020")
    hits = cli("find", "--who", "V1", "--clips", tmp_path / "cut", "--format", "json")
    for hit, file in zip(hits, sorted((tmp_path / "cut").iterdir()), strict=True):
        sound = read_audio(file)
        original = read_audio(hit["path"], start=hit["start"] - 0.1, end=hit["end"] + 0.1)
        assert len(sound) > 16000 * 4 and abs(sound - original).max() < 1e-3
    assert "--overwrite" in cli("find", "--who", "V1", "--clips", tmp_path / "cut", status=1)


def test_a_fault_of_our_own_is_told_from_bad_audio_and_stops_nothing(folder, monkeypatch):
    analyse = Pipeline.analyse
    monkeypatch.setattr(
        Pipeline, "analyse", lambda self, audio: [][0] if audio.name == "first" else analyse(self, audio)
    )
    report = index(folder)
    [failure] = report.failures
    assert report.added == 1 and "a fault in quiparle" in str(failure)
    assert not isinstance(failure, AudioError) and isinstance(failure.__cause__, IndexError)

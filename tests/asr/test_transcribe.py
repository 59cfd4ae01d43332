import re
from dataclasses import replace
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
import pytest

from quiparle.asr.recogniser import transcribe
from quiparle.asr.whisper.checkpoint import Checkpoint
from quiparle.asr.whisper.recogniser import Whisper
from quiparle.asr.whisper.search import BeamSearch
from quiparle.audio.decode import read_audio
from quiparle.core.errors import UsageError
from quiparle.core.result import Recording, Result, Turn, Word
from quiparle.core.threads import parallel_map

RATE = 16_000


def plain(words):
    return re.findall(r"[\w']+", " ".join(word.text for word in words).lower())


def opening(interview, turns):
    return [interview[0]], replace(interview[1], turns=interview[1].turns[:turns])


def test_every_word_has_its_speaker_its_time_and_a_confidence(whisper, interview):
    samples, diarization, said = interview
    done = []
    words = transcribe(np.array_split(samples / 300, 9), diarization, whisper, progress=done.append)
    assert SequenceMatcher(None, plain(said.words), plain(words), autojunk=False).ratio() > 0.9
    for word in words:
        (turn,) = (turn for turn in diarization.turns if turn.start <= word.start < word.end <= turn.end)
        assert word.speaker == turn.speaker
        assert 0 < word.confidence <= 1
        assert word.text == word.text.strip()
    assert all(one.end <= other.start for one, other in pairwise(words))
    assert done == sorted(done)
    assert done[-1] == diarization.recording.duration


def test_words_keep_clear_of_a_pause_inside_a_turn(whisper, interview):
    samples = np.insert(interview[0][: 12 * RATE], round(5.4 * RATE), np.zeros(2 * RATE))
    words = transcribe([samples], Result(Recording("pause", 14), turns=(Turn(0.6, 13.5, "A"),)), whisper)
    table, thank = next(pair for pair in pairwise(words) if pair[0].text.startswith("table"))
    assert (table.end, thank.start) == pytest.approx((5.08, 7.68), abs=0.2)


@pytest.mark.parametrize(("second_starts", "expected"), [(2.0, ["B"]), (2.5, ["A", "B"])])
def test_word_cut_by_a_change_of_speaker_is_written_once_and_an_echo_twice(
    interview, second_starts, expected
):
    class Yes:
        def check_language(self, language):
            return language

        def recognise(self, pieces, language, vocabulary):
            first, second = pieces
            yield first, [Word(1.8, 2.05, "yes.", "A", 0.5)]
            yield second, [Word(second_starts, second_starts + 0.2, "Yes", "B", 0.9)]

    diarization = Result(Recording("seam", 4), turns=(Turn(0.6, 2, "A"), Turn(second_starts, 4, "B")))
    assert [word.speaker for word in transcribe([interview[0]], diarization, Yes())] == expected


def test_silence_gives_no_words(whisper):
    diarization = Result(Recording("quiet", 5), turns=(Turn(1, 4, "A"),))
    assert transcribe([np.zeros(5 * RATE, np.float32)], diarization, whisper) == ()


def test_wrong_language_is_refused_before_any_audio_is_read(whisper, interview):
    with pytest.raises(UsageError, match="klingon"):
        transcribe(map(pytest.fail, ["audio was read"]), interview[1], whisper, language="klingon")


def test_vocabulary_adds_no_word_that_was_not_said(whisper, interview):
    words = plain(transcribe(*opening(interview, 2), whisper, vocabulary=["Zbigniew", "Quiparle"]))
    assert "morning" in words
    assert not {"zbigniew", "quiparle"} & set(words)


@pytest.mark.parametrize("failure", ["stops", "loops"])
def test_speech_is_decoded_again_if_the_model(failure, whisper, interview, monkeypatch):
    choose, first = BeamSearch._choices, []

    def failing(self, hypothesis, logits):
        first[:] = first or [hypothesis.slot]
        if hypothesis.slot is not first[0] or len(hypothesis.tokens) < 4:
            return choose(self, hypothesis, logits)
        return [(self._tokens.end if failure == "stops" else hypothesis.tokens[-2], 1.0)]

    monkeypatch.setattr(BeamSearch, "_choices", failing)
    words = plain(transcribe(*opening(interview, 1), whisper))
    assert words[:2] + words[-6:] == ["good", "morning", "from", "the", "field", "to", "the", "table"]
    assert words.count("welcome") == 1


def test_model_that_has_forgotten_time_marks_is_asked_without_them(whisper, interview, monkeypatch):
    choose = BeamSearch._choices

    def mute(self, hypothesis, logits):
        return (
            choose(self, hypothesis, logits)
            if hypothesis.opening == self._tokens.untimed
            else [(self._tokens.end, 1.0)]
        )

    monkeypatch.setattr(BeamSearch, "_choices", mute)
    assert plain(transcribe(*opening(interview, 1), whisper))[:2] == ["good", "morning"]


def test_words_depend_neither_on_workers_nor_on_other_callers(whisper, interview):
    alone = plain(transcribe(*opening(interview, 4), whisper))
    shared = Whisper(Checkpoint.named(whisper.name), threads=2)
    together = parallel_map(lambda _: plain(transcribe(*opening(interview, 4), shared)), range(2), 2)
    assert together == [alone, alone]


def test_each_speaker_is_transcribed_in_their_own_language(whisper, interview, shared):
    english, french = interview[0][: round(5.5 * RATE)], read_audio(shared / "data/french/fleurs-fr-000.ogg")
    end = 5.5 + len(french) / RATE
    diarization = Result(Recording("both", end), turns=(Turn(0.6, 5.1, "A"), Turn(5.5, end, "B")))
    words = transcribe([english, french], diarization, whisper)
    assert "morning" in plain(word for word in words if word.speaker == "A")
    assert {"l'accident", "causé"} <= set(plain(word for word in words if word.speaker == "B"))

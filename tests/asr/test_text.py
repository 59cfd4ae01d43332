import numpy as np
import pytest

from quiparle.asr.languages import LanguageVote, language_code
from quiparle.asr.vocabulary import Vocabulary, respell, terms_of
from quiparle.asr.whisper.search import loop_start, rereading_start
from quiparle.asr.whisper.tokens import Tokens
from quiparle.asr.whisper.words import spell_words, token_edges
from quiparle.core.errors import FormatError, UsageError
from quiparle.core.result import Word


def words(text):
    return [Word(index, index + 1, word, "A", 1) for index, word in enumerate(text.split())]


@pytest.mark.parametrize("language", ["fr", "FR", "French", "fr-CA", "fr_FR"])
def test_language_is_a_code_or_an_english_name(language):
    assert language_code(language, ["en", "fr"], "model") == "fr"


@pytest.mark.parametrize(("language", "message"), [("frnch", 'closest: "french"'), ("de", "does not know")])
def test_wrong_language_is_refused_with_the_cause(language, message):
    with pytest.raises(UsageError, match=message):
        language_code(language, ["en", "fr"], "model")


def test_speaker_who_says_little_follows_the_others_unless_it_is_clear():
    vote = LanguageVote()
    vote.add("host", np.array([0.99, 0.01]), 60)
    vote.add("okay", np.array([0.2, 0.8]), 1)
    vote.add("guest", np.array([0.02, 0.98]), 4)
    assert [vote.winner(speaker, np.array([0.5, 0.5]), 1) for speaker in ("host", "okay", "guest")] == [
        0,
        0,
        1,
    ]


@pytest.mark.parametrize(("usual", "seconds", "expected"), [(0.001, 8, 1), (0.001, 2, 0), (0.2, 8, 0)])
def test_speaker_changes_language_only_in_a_piece_that_leaves_no_doubt(usual, seconds, expected):
    vote = LanguageVote()
    vote.add("host", np.array([0.99, 0.01]), 60)
    assert vote.winner("host", np.array([usual, 1 - usual]), seconds) == expected


def test_terms_that_resemble_the_text_are_found_among_thousands():
    terms = Vocabulary(
        [*(f"Zyx{number}" for number in range(5000)), "Phronsie", "Éloïse Dubois", "Polly", "?"]
    )
    assert set(terms.suspects(words("Polly saw Fronsie and Eloise"))) == {"Phronsie", "Éloïse Dubois"}
    assert terms.suspects([]) == []


def test_vocabulary_is_read_as_people_save_it(tmp_path):
    (path := tmp_path / "terms.txt").write_text(" Ada\xa0 Lovelace\r\n\r\nZoe\u0308\r\nZoë", "utf-16")
    assert terms_of(path) == terms_of(["Ada Lovelace", "Zoë"]) == ("Ada Lovelace", "Zoë")
    path.write_text("Ada\n" + "word " * 50)
    with pytest.raises(FormatError, match=r"terms\.txt, line 2"):
        terms_of(path)


@pytest.mark.parametrize(
    ("plain", "prompted", "expected"),
    [
        ("and Fronzie turned away.", "and Phronsie turned", "and Phronsie turned away."),
        ("we use key parl here", "we use Quiparle here", "we use Quiparle here"),
        ("good morning", "Phronsie, Quiparle, good morning", "good morning"),
        ("good morning", "good Phronsie", "good morning"),
        ("", "Phronsie", ""),
    ],
)
def test_term_replaces_its_misspelling_and_is_never_added(plain, prompted, expected):
    result = respell(words(plain), words(prompted), ["Phronsie", "Quiparle"])
    assert " ".join(word.text for word in result) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (" It cost $1,845.50, didn't it?", "It|cost|$1,845.50,|didn't|it?"),
        (" Il a dit : « l'été est là ! » Voilà.", "Il|a|dit :|« l'été|est|là ! »|Voilà."),
        (' He said "no". ¿Qué?', 'He|said|"no".|¿Qué?'),
        (" ...", ""),
    ],
)
def test_punctuation_stays_with_its_word(checkpoint, text, expected):
    tokens = Tokens(checkpoint)
    assert "|".join(word.text for word in spell_words([*map(tokens.spell, tokens.encode(text))])) == expected


@pytest.mark.parametrize(
    "text", ["今天天气很好，鑫淼来了。", "私は2024年に東京へ行きました。", "สวัสดีครับทุกคน"]
)
def test_script_without_spaces_gives_several_whole_words(checkpoint, text):
    tokens = Tokens(checkpoint)
    spelt = [word.text for word in spell_words([*map(tokens.spell, tokens.encode(text))])]
    assert "".join(spelt) == text
    assert len(spelt) >= 4


def test_every_token_gets_the_frames_it_attends_to_and_at_least_one():
    attention = np.zeros((4, 30), np.float32)
    attention[0, :10] = attention[1, 10:20] = attention[3, 20:] = 0.1
    edges = token_edges(attention)
    assert edges[[0, 1, 4]].tolist() == [0, 10, 30]
    assert edges[3] - edges[2] == 1


def test_words_read_again_from_the_same_frames_are_told_from_words_said_again():
    assert rereading_start([1, 2, 3, 1, 2], [10, 20, 40, 11, 20]) == 3
    assert rereading_start([1, 2, 3, 4, 1, 2, 3], [10, 20, 30, 50, 50, 20, 30]) == 4
    assert rereading_start([1, 2, 3, 1, 2], [10, 20, 40, 50, 60]) is None


def test_loop_is_found_and_a_word_said_three_times_is_not():
    assert loop_start([7, 8] + [1, 2, 3, 4, 5, 6] * 3) == 8
    assert loop_start([7, 8] + [1, 2] * 3) is None

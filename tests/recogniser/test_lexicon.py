import shutil

import pytest

from quiparle.core.errors import FormatError, UsageError
from quiparle.training.recogniser.phones import PhoneSet
from quiparle.training.recogniser.pronunciations import Pronouncer, check_voice, read_dictionary

espeak = pytest.mark.skipif(not shutil.which("espeak-ng"), reason="needs espeak-ng")


def test_dictionaries_of_sphinx_kaldi_and_mfa_with_their_variants(tmp_path):
    (tmp_path / "words.dict").write_text(
        ";;; a comment\nREAD  R IY1 D\nREAD(2)  R EH1 D # past\na. EY1\n"
        "été\t0.99\t0.1\t1.0\t1.0\te t e\r\nvin 1.0 v ɛ̃\n<unk> spn\nice cream\taɪ s\n"
    )
    assert read_dictionary(tmp_path / "words.dict") == {
        "read": [("R", "IY1", "D"), ("R", "EH1", "D")],
        "été": [("e", "t", "e")],
        "vin": [("v", "ɛ̃")],
    }


def test_word_without_phones_is_named_with_its_line(tmp_path):
    (tmp_path / "words.dict").write_text("a AH\nb\n")
    with pytest.raises(FormatError, match='line 2: "b" has no phones'):
        read_dictionary(tmp_path / "words.dict")


def test_letters_keep_their_accents():
    assert Pronouncer({}, None, 1).lexicon(["l'ɛ̃-té", "[breath]"]) == {
        "[breath]": [("[breath]",)],
        "l'ɛ̃-té": [("l", "ɛ̃", "t", "é")],
    }


def test_new_words_are_spelt_in_the_dictionary_s_phones():
    entries = {"sak": "S A K", "kas": "K A S", "as": "A S", "xa": "K S A", "ax": "A K S", "hak": "A K"}
    dictionary = {word: [tuple(phones.split())] for word, phones in entries.items()}
    assert Pronouncer(dictionary, None, 1).lexicon(["haxa"]) == {"haxa": [("A", "K", "S", "A")]}


@espeak
def test_espeak_pronounces_what_the_dictionary_lacks():
    lexicon = Pronouncer({}, "fr", 1).lexicon(["eau", "l'été", "2"])
    assert lexicon == {"2": [("d", "ø1")], "eau": [("o1",)], "l'été": [("l", "e", "t", "e1")]}
    with pytest.raises(UsageError, match="no voice"):
        check_voice("klingonese")


def test_word_needs_sounds_that_were_heard_whatever_their_stress():
    phones = PhoneSet({"ab": [("A1", "B")]})
    assert phones.can_say([("B", "A0")])
    assert not phones.can_say([("B", "C")])

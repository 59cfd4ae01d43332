import pytest
from library import made_up

from quiparle.api import archive, voices
from quiparle.core.options import Options
from quiparle.indexing.gallery import enrolled
from quiparle.loader import Models


def cast(recording):
    result = archive.export(recording)
    label = {speaker.id: speaker.label for speaker in result.speakers}
    return [(turn.start, turn.end, label[turn.speaker]) for turn in result.turns]


def texts(recording):
    return [(word.start, word.text) for word in archive.export(recording).words]


@pytest.fixture
def two_days():
    made_up.add("monday", "Ada: the bud get is late", "Bob: yes it is")
    made_up.add("tuesday", "Cy: hello", "Ada: hello")


def test_recurring_voice_keeps_its_id_and_takes_a_name_everywhere(two_days):
    assert cast("tuesday") == [(0, 9, "V00003"), (10, 19, "V00001")]
    voices.rename_voice("V00001", "Ada")
    made_up.add("friday", "Ada: again")
    assert [hit.recording for hit in archive.find(who="Ada")] == ["monday", "tuesday", "friday"]
    assert archive.export("friday").speakers[0].confidence > 0.8


def test_naming_gathers_the_unknown_voices_that_are_surely_the_same():
    made_up.add("monday", "Ada: a", "Bob: b")
    made_up.add("tuesday", "Ada: a", threshold=made_up.NEVER)
    assert cast("tuesday") == [(0, 9, "V00003")]
    voices.rename_voice("V3", "Ada")
    assert cast("monday") == [(0, 9, "Ada"), (10, 19, "V00002")]


def test_person_with_two_ids_gets_no_third_and_the_two_are_joined():
    for day in "monday", "tuesday":
        made_up.add(day, "Ada: a", threshold=made_up.NEVER)
    made_up.add("friday", "Ada: a")
    assert [(voice.id, voice.recordings) for voice in voices.voices()] == [("V00001", 3)]


def test_voices_that_were_told_apart_in_one_recording_stay_apart():
    made_up.add("monday", "Ada: a", "Ada': b")
    voices.rename_voice("V2", "Ada")
    assert cast("monday") == [(0, 9, "V00001"), (10, 19, "Ada")]


def test_speaker_who_resembles_two_named_people_gets_neither_name():
    made_up.add("monday", "Ada: a", "Ada': b")
    voices.rename_voice("V1", "Ada"), voices.rename_voice("V2", "Her twin")
    made_up.add("tuesday", "Ada: a")
    assert cast("tuesday") == [(0, 9, "V00003")]


def test_named_person_is_known_only_by_what_was_vouched_for(two_days):
    voices.rename_voice("V1", "Ada")
    before = enrolled(Models(Options())).profiles
    made_up.add("friday", "Ada: perhaps", "Dan: certainly")
    assert voices.voice("Ada").recordings == 3
    assert (enrolled(Models(Options())).profiles == before).all()
    voices.merge_voices("V4", into="Ada")
    assert (enrolled(Models(Options())).profiles != before).any()


def test_detached_speaker_is_never_linked_back(two_days, cli):
    assert "V00004" in cli("archive", "detach", "tuesday", "V1")
    voices.rename_voice("V1", "Ada")
    voices.merge_voices("Ada", into="V2")
    assert cast("tuesday")[1] == (10, 19, "V00004")
    assert "not heard in" in cli("archive", "detach", "tuesday", "Ada", status=1)
    assert len(voices.voices()) == 3


def test_enrolling_does_not_undo_a_detachment(two_days):
    archive.detach("tuesday", "V1")
    made_up.add("friday", "Ada: a", threshold=made_up.NEVER)
    assert voices.rename_voice("V5", "Ada").recordings == 2


def test_one_of_two_speakers_with_the_same_voice_can_be_detached():
    made_up.add("monday", "Ada: a")
    made_up.add("tuesday", "Ada: a", "Ada': b")
    archive.detach("tuesday", "V1", at=15, to="Her sister")
    assert cast("tuesday") == [(0, 9, "V00001"), (10, 19, "Her sister")]


def test_reassigned_speech_takes_its_words_along(two_days, cli):
    cli("archive", "reassign", "monday", "1.5", "5", "--to", "V2")
    cli("archive", "reassign", "monday", "0:12", "--to", "Dan")
    assert cast("monday") == [(0, 1.5, "V00001"), (1.5, 5, "V00002"), (5, 9, "V00001"), (10, 19, "Dan")]
    assert [(hit.speaker, hit.text) for hit in archive.find("is")] == [
        ("V00002", "is late"),
        ("Dan", "yes it is"),
    ]
    assert "nobody speaks at 9.5 s" in cli("archive", "reassign", "monday", "9.5", status=1)


def test_corrected_words_are_found_and_the_others_keep_their_times(two_days, cli):
    cli("archive", "correct", "monday", "0", "9", "the budget is very late")
    cli("archive", "correct", "monday", "10.5", "12", "")
    assert texts("monday") == [
        (0, "the"),
        (0.5, "budget"),
        (1.5, "is"),
        (1.688, "very"),
        (2, "late"),
        (10, "yes"),
    ]
    assert len(archive.find('"budget is very"')) == 1 and archive.find("bud") == []
    archive.correct_words("monday", 15, 17, "unheard words")
    assert [(hit.speaker, hit.end) for hit in archive.find("unheard")] == [("V00002", 17)]


def test_script_without_spaces_keeps_its_word_times():
    made_up.add("monday", "Ada: 今年 的 玉蒜 很 少")
    archive.correct_words("monday", 0, 9, "今年的预算很少")
    assert texts("monday") == [(0, "今年"), (0.5, "的"), (1, "预算"), (1.5, "很"), (2, "少")]


def test_a_voice_that_was_detached_from_a_person_competes_for_her_name(two_days):
    voices.rename_voice("V1", "Ada")
    archive.detach("tuesday", "Ada")
    assert enrolled(Models(Options())).names == ("Ada", None)
    made_up.add("friday", "Ada: the twin, or herself")
    assert cast("friday")[0][2] != "Ada"

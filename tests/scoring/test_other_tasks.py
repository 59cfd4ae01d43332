import json
import math

import numpy as np
import pytest

from quiparle import formats
from quiparle.cli import main
from quiparle.core.errors import UsageError
from quiparle.core.result import Event, Speaker
from quiparle.scoring import cllr, det_curve, eer, score


@pytest.fixture
def events(tmp_path):
    path = tmp_path / "show.events.tsv"
    rows = ["start end event gender band", "0 12 music", "10 20 speech F wide", "20 30 speech M narrow"]
    path.write_text("\n".join(rows).replace(" ", "\t"))
    return path


@pytest.fixture
def heard(timeline):
    speakers = [Speaker("S1", gender="female"), Speaker("S2")]
    found = Event(0, 6, "music"), Event(9, 28, "speech"), Event(28, 30, "music")
    return timeline((9, 20, "S1"), (20, 24, "S2"), (24, 28, "S2", "narrow"), speakers=speakers, events=found)


def test_events_are_scored_by_time(events, heard):
    total = score(events, heard).total
    assert (total.speech_precision, total.speech_recall) == (18 / 19, 18 / 20)
    assert (total.music_precision, total.music_recall, total.music_f1) == (6 / 8, 6 / 12, 0.6)
    assert (total.music_given_to_speakers, total.speech_lost_to_music) == (1 / 10, 2 / 20)
    assert (total.gender_accuracy, total.band_accuracy) == (10 / 18, 14 / 18)


def test_format_without_bands_gets_no_band_accuracy(events, heard, tmp_path, capsys):
    formats.write(heard, tmp_path / "ina.tsv")
    assert main(["score", str(events), str(tmp_path / "ina.tsv")]) == 0
    assert capsys.readouterr().out.splitlines()[2].split()[-2:] == ["55.56%", "-"]


@pytest.fixture
def tracked(timeline):
    """Ada, Bob and Eve speak for 3 s each. Ada is found, Bob half found, and Eve taken for Ada."""
    truth = timeline((0, 3, "Ada_L"), (3, 6, "Bob"), (6, 9, "Eve"))
    speakers = [Speaker("1", "Ada L", 0.9), Speaker("2", "Bob", 0.6), Speaker("3", "Ada L", 0.3)]
    return truth, timeline(
        (0, 3, "1"), (3, 4.5, "2"), (4.5, 6, "S4"), (6, 9, "3"), (3, 3.6, "3"), speakers=speakers
    )


def test_blocks_go_to_the_most_confident_name(tracked):
    total = score(*tracked, task="tracking").total
    assert (total.right, total.wrong) == (15 / 20, 10 / 30)
    assert (total.miss_rate, total.false_alarm_rate) == (150 / 600, 360 / 1200)


def test_blocks_of_overlap_are_not_judged(timeline):
    total = score(timeline((0, 3, "a"), (1.5, 3, "b")), timeline((0, 3, "a")), task="tracking").total
    assert (total.blocks, total.right, total.wrong) == (5, 1, 0)


def test_det_points_follow_the_confidences(tracked):
    total = score(*tracked, task="tracking").total
    assert np.allclose(total.det(), [[0, 0, 0.3], [0.5, 0.25, 0.25], [0.9, 0.6, 0.3]])
    assert total.eer == pytest.approx(0.25)


def test_confidence_equal_to_the_prior_costs_one_bit(timeline):
    guess = timeline((0, 4, "1"), speakers=[Speaker("1", "a", 0.25)])
    assert score(timeline((0, 1, "a")), guess, task="tracking").total.cllr == pytest.approx(1)


def test_enrolled_people_come_from_a_folder_or_a_list(tracked, tmp_path):
    (tmp_path / "clips" / "Eve").mkdir(parents=True)
    for name in "Ada L.wav", "Bob.opus", ".DS_Store", "README.md":
        (tmp_path / "clips" / name).touch()
    (tmp_path / "names.txt").write_text("Ada L\r\n\r\nBob \r\nEve", "utf-16")
    for enrolled in tmp_path / "clips", tmp_path / "names.txt", ["Ada L", "Bob", "Eve"]:
        report = score(*tracked, enrolled=enrolled)
        assert (report.settings["enrolled"], report.total.right) == (3, 0.5)


@pytest.mark.parametrize(("suffix", "sign"), [("svg", b">_$b$.json<"), ("png", b"\x89PNG")])
def test_several_systems_share_one_det_plot(tracked, timeline, tmp_path, monkeypatch, capsys, suffix, sign):
    monkeypatch.chdir(tmp_path)
    names = ["ref.rttm", "a.json", "_$b$.json"]
    for result, name in zip([*tracked, timeline()], names, strict=True):
        formats.write(result, name)
    command = ["score", *names, "--det", f"det.{suffix}", "--format", "json"]
    assert main(command) == 0
    assert [json.loads(line)["total"]["right"] for line in capsys.readouterr().out.splitlines()] == [0.75, 0]
    assert sign in (tmp_path / f"det.{suffix}").read_bytes()
    assert main(command) == 1


def test_eer_and_cllr_of_gaussian_scores_are_as_theory_says():
    targets = np.arange(200_000) % 2 == 0
    ratios = np.random.default_rng(0).normal(np.where(targets, 2, -2), 2)
    assert eer(ratios, targets) == pytest.approx(math.erfc(1 / math.sqrt(2)) / 2, abs=0.003)
    assert cllr(ratios, targets) == pytest.approx(0.514, abs=0.005)


def test_a_weight_counts_like_repeated_trials():
    assert np.array_equal(det_curve([1, 2, 2], [0, 1, 0], [2, 1, 1]), det_curve([1, 1, 2, 2], [0, 0, 1, 0]))
    assert (eer([0, 0], [0, 1]), eer([0, 1], [0, 1])) == (0.5, 0)
    with pytest.raises(UsageError):
        eer([1, 2], [1, 1])


@pytest.fixture
def words(tmp_path):
    def measure(truth, guess, **options):
        for name, lines in ("ref", truth), ("hyp", guess):
            text = "".join(f"show 1 {who} {n} {n + 1} {text}\n" for n, (who, text) in enumerate(lines))
            (tmp_path / f"{name}.stm").write_text(text, "utf-8")
        return score(tmp_path / "ref.stm", tmp_path / "hyp.stm", **options).total

    return measure


def test_word_errors_are_split_into_their_parts(words):
    total = words([("a", "<o,f0,male> the cat sat on the mat")], [("x", "the dog sat the mat down")])
    assert (total.words, total.substitutions, total.deletions, total.insertions, total.wer) == (
        6,
        1,
        1,
        1,
        0.5,
    )


def test_english_spelling_and_numerals_are_normalised(words):
    assert words([("a", "mister smith's twenty one colours")], [("x", "Mr. Smith’s 21 colors!")]).wer == 0


def test_accents_count_outside_english(words):
    assert words([("a", "l'été où il a plu")], [("x", "L’e\u0301té ou il a plu.")]).wer == 1 / 6
    assert words([("a", "il a plu")], [("x", "il à plu")], language="fr").wer == 1 / 3


def test_chinese_is_scored_by_character(words):
    assert words([("a", "今天天气好")], [("x", "今天 天汽 好。")]).wer == 1 / 5


def test_word_given_to_the_wrong_speaker_costs_only_in_cpwer(words):
    truth = [("a", "red green"), ("b", "blue pink"), ("a", "gray")]
    total = words(truth, [("y", "red green"), ("x", "blue pink"), ("z", "gray")])
    assert (total.wer, total.cpwer) == (0, 2 / 5)


def test_stretch_that_nobody_transcribed_is_left_out(words):
    assert (
        words([("a", "red"), ("gap", "IGNORE_TIME_SEGMENT_IN_SCORING")], [("x", "red"), ("x", "blue")]).wer
        == 0
    )

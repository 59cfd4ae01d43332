import gzip
import math
import shutil
import subprocess
from collections import Counter

import numpy as np
import pytest

from quiparle.cli import main
from quiparle.core.errors import FormatError, OutputError
from quiparle.training.language import arpa, ngrams
from quiparle.training.language.recipe import estimate, read_sentences, train_lm, vocabulary
from quiparle.training.language.words import sentences_of, words_of


def invented(seed, sentences=1500):
    """Zipf's law, and a word that often follows from the one before."""
    random, lines = np.random.default_rng(seed), []
    for _ in range(sentences):
        words = [0]
        for _ in range(random.integers(2, 12)):
            follows = (words[-1] * (seed + 2) + random.integers(3)) % 40
            words.append(follows if random.random() < 0.5 else random.zipf(1.3) % 3000)
        lines.append([f"w{word}" for word in words[1:]])
    return lines


def saved(path, lines):
    path.write_text("".join(" ".join(line) + "\n" for line in lines))
    return path


def table(path):
    """An ARPA file as {n-gram: (log probability, log back-off)}, without the product's reader."""
    rows = (line.split("\t") for line in path.read_text().splitlines() if "\t" in line)
    return {tuple(row[1].split()): (float(row[0]), float(row[2]) if row[2:] else 0) for row in rows}


def probability(model, gram):
    if gram in model:
        return 10 ** model[gram][0]
    return 10 ** model.get(gram[:-1], (0, 0))[1] * probability(model, gram[1:])


def textbook(lines, order, size):
    """Chen and Goodman's formulas, word for word."""
    padded = [("<s>", *line, "</s>") for line in lines]
    seen = Counter(s[i : i + n] for s in padded for n in range(1, order + 1) for i in range(len(s) - n + 1))
    preceded = Counter(gram[1:] for gram in seen)
    counts = {
        g: c if len(g) == order or g[0] == "<s>" else preceded[g] for g, c in seen.items() if g != ("<s>",)
    }
    kinds = Counter((len(gram), count) for gram, count in counts.items())

    def discount(gram):
        n, k = len(gram), min(counts[gram], 3)
        y = kinds[n, 1] / (kinds[n, 1] + 2 * kinds[n, 2])
        return k - (k + 1) * y * kinds[n, k + 1] / kinds[n, k]

    totals, spare = Counter(), Counter()
    for gram, count in counts.items():
        totals[gram[:-1]] += count
        spare[gram[:-1]] += discount(gram)

    def p(gram):
        lower = p(gram[1:]) if len(gram) > 1 else 1 / size
        return (counts[gram] - discount(gram) + spare[gram[:-1]] * lower) / totals[gram[:-1]]

    return {gram: p(gram) for gram in counts}


@pytest.fixture(scope="module")
def texts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    return [saved(folder / f"{seed}.txt", invented(seed)) for seed in (1, 2)]


@pytest.mark.parametrize("order", [3, 4])
def test_probabilities_are_the_textbook_s(texts, tmp_path, order):
    report = train_lm(texts[0], tmp_path / "lm.arpa", order=order, cutoff=1)
    ours, expected = table(tmp_path / "lm.arpa"), textbook(invented(1), order, report.words + 2)
    assert ours.keys() - expected.keys() == {("<s>",), ("<unk>",)}
    assert [10 ** ours[gram][0] for gram in expected] == pytest.approx(list(expected.values()), rel=1e-5)


@pytest.mark.skipif(not shutil.which("lmplz"), reason="needs KenLM's lmplz")
@pytest.mark.parametrize("cutoff", [1, 2])
def test_probabilities_are_kenlm_s(texts, tmp_path, cutoff):
    train_lm(texts[0], tmp_path / "ours.arpa", cutoff=cutoff)
    options = f"-o 4 -S 50M --prune 0 0 {cutoff - 1}".split()
    subprocess.run(["lmplz", *options, "--text", texts[0], "--arpa", tmp_path / "theirs.arpa"], check=True)
    ours, theirs = table(tmp_path / "ours.arpa"), table(tmp_path / "theirs.arpa")
    assert ours.keys() == theirs.keys()
    theirs["<s>",] = (-99, theirs["<s>",][1])
    assert np.abs(np.subtract([ours[gram] for gram in theirs], list(theirs.values()))).max() < 1e-3


def sums(model):
    words = [gram for gram in model if len(gram) == 1]
    histories = [(), ("w1", "never"), *list(model)[:: len(model) // 40]]
    return [sum(probability(model, history[-3:] + word) for word in words) for history in histories]


@pytest.mark.parametrize("count", [1, 2])
def test_every_distribution_sums_to_one_after_cut_offs_and_mixing(texts, tmp_path, count):
    train_lm(texts[:count], tmp_path / "lm.arpa", words=200)
    model = table(tmp_path / "lm.arpa")
    assert sum(len(gram) == 1 for gram in model) == 203
    assert sums(model) == pytest.approx([1] * len(sums(model)), abs=1e-4)


def test_cut_off_drops_rare_trigrams_and_keeps_bigrams(tmp_path):
    train_lm(saved(tmp_path / "a.txt", ["abc", "abc", "xyz"]), tmp_path / "lm.arpa")
    model = table(tmp_path / "lm.arpa")
    assert ("a", "b", "c") in model and ("x", "y") in model and ("x", "y", "z") not in model


def test_pruned_model_is_smaller_and_still_a_model(texts, tmp_path):
    text = read_sentences(texts[0])
    whole, _ = estimate([text], vocabulary([text], 200), 3, 1)
    (tmp_path / "lm.arpa").write_bytes(arpa.render(ngrams.pruned(whole, 1000)))
    model = table(tmp_path / "lm.arpa")
    assert 1000 <= sum(len(gram) > 1 for gram in model) < 1100
    assert sums(model) == pytest.approx([1] * len(sums(model)), abs=1e-4)


def test_weights_follow_the_held_out_text_and_perplexity_is_the_file_s(texts, tmp_path):
    lines = invented(2, 1700)[1500:]
    report = train_lm(texts, tmp_path / "lm.arpa", held_out=saved(tmp_path / "dev.txt", lines))
    assert report.weights[str(texts[1])] > 0.8
    model, logs, unknown = table(tmp_path / "lm.arpa"), [], 0
    for line in lines:
        words = ("<s>", *(word if (word,) in model else "<unk>" for word in line), "</s>")
        unknown += words.count("<unk>")
        grams = (words[max(i - 3, 0) : i + 1] for i in range(1, len(words)) if words[i] != "<unk>")
        logs += [math.log(probability(model, gram)) for gram in grams]
    assert report.perplexity == pytest.approx(math.exp(-np.mean(logs)), rel=1e-4)
    assert report.out_of_vocabulary == pytest.approx(unknown / sum(map(len, lines)))


def test_arpa_files_are_sources_like_their_texts(texts, tmp_path):
    first = train_lm(texts[0], tmp_path / "lm.arpa.gz", held_out=texts[1])
    windows = gzip.decompress((tmp_path / "lm.arpa.gz").read_bytes()).decode().replace("\t", " ")
    (tmp_path / "other.lm").write_text("A title\n" + windows.replace("w", "W"), "utf-16", newline="\r\n")
    for name in "lm.arpa.gz", "other.lm":
        again = train_lm(tmp_path / name, held_out=texts[1])
        assert (again.ngrams, again.perplexity) == (first.ngrams, pytest.approx(first.perplexity, rel=1e-4))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("\\data\\\n\\1-grams:\n-1 a\n", "not a whole ARPA file"),
        ("\\data\\\n\\1-grams:\n-1 a\n-1,5 b\n\\end\\\n", "line 4"),
        ("just words\n", "give text as .txt"),
    ],
)
def test_damaged_arpa_file_is_refused(texts, tmp_path, content, message):
    (tmp_path / "bad.arpa").write_text(content)
    with pytest.raises(FormatError, match=message):
        train_lm([texts[0], tmp_path / "bad.arpa"])


def test_text_is_never_replaced_by_its_model(texts):
    with pytest.raises(OutputError, match="one of the inputs"):
        train_lm(texts[0].parent, texts[0], overwrite=True)


def test_command_prints_weights_and_perplexity(texts, tmp_path, capsys):
    assert main(["train", "lm", *map(str, texts), "--order", "3", "-o", str(tmp_path / "lm.arpa")]) == 0
    names = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert names == ["words", "2-grams", "3-grams", "weight", "weight", "perplexity", "unknown"]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("« L’E\u0301TÉ, peut-être… » — dit-il.", "l'été peut-être dit-il"),
        ("ma'a ka42 'ae ʔa tʰaː", "ma'a ka42 'ae ʔa tʰaː"),
        ("she said ‘don’t’ -- twice", "she said don't twice"),
        ("हिन्दी में। İyi", "हिन्दी में iyi"),
        ("a [euh] b<breath>c [sil] {Music} ++COUGH++", "a [hesitation] b [breath] c [music] [noise]"),
    ],
)
def test_words_keep_their_spelling_and_notes_become_fillers(text, words):
    assert words_of(text) == words.split()


def test_sentences_end_at_full_stops_but_not_at_titles():
    assert sentences_of("Mr. J. Doe came. He left!\nSo") == ["Mr. J. Doe came.", "He left!", "So"]

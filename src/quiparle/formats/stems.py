"""A different file name for the result of each input."""

import os
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path


def folded(name: str) -> str:
    """What is left of a name on a disk that ignores case and the composition of accents."""
    return unicodedata.normalize("NFD", name).casefold()


def _clashes(stems: dict[str, str]) -> list[list[str]]:
    groups = defaultdict(list)
    for source, stem in stems.items():
        groups[folded(stem)].append(source)
    return [group for group in groups.values() if len(group) > 1]


def _told_apart(group: list[str], stem: dict[str, str]) -> dict[str, str]:
    paths = {source: Path(os.path.abspath(source)) for source in group}  # noqa: PTH100 (links keep their names)
    folders = {source: path.parts[1:-1] for source, path in paths.items()}

    def named(depth: int) -> dict[str, str]:
        return {source: "_".join([*folders[source][::-1][:depth][::-1], stem[source]]) for source in group}

    options = map(named, range(max(map(len, folders.values())) + 1))
    best = max(options, key=lambda stems: len(set(map(folded, stems.values()))))  # the first: the shortest
    for clash in _clashes(best):
        if len({folded(paths[source].suffix) for source in clash}) > 1:
            best |= {source: best[source] + paths[source].suffix.replace(".", "_") for source in clash}
    return best


def stem_of(source: str) -> str:
    return "stdin" if source == "-" else Path(source).stem


def distinct_stems(inputs: Iterable[str]) -> dict[str, str]:
    """Each input's stem; where stems collide, with as much of the folders as needed, then with the suffix.

    `2020/news.mp3` and `2021/news.mp3` give `2020_news` and `2021_news`; `a.wav` and `a.mp3` give `a_wav`
    and `a_mp3`. Whatever still collides is numbered.
    """
    plain = {source: stem_of(source) for source in inputs}
    stems = dict(plain)
    for group in _clashes(plain):
        stems |= _told_apart(group, plain)
    taken = set(map(folded, stems.values()))
    for group in _clashes(stems):
        number = 2
        for source in sorted(group, key=lambda source: stems[source] != plain[source])[1:]:
            while folded(stem := f"{stems[source]}_{number}") in taken:
                number += 1
            stems[source] = stem
            taken.add(folded(stem))
    return stems

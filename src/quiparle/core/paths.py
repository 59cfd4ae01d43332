"""Where files are: the cache, the recordings in a folder, and a distinct stem for each input."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

from quiparle.core import StrPath
from quiparle.core.errors import AudioError, OnError
from quiparle.core.text import folded, one_line


def cache_folder() -> Path:
    """The folder for what can be made again. It may not exist yet."""
    if chosen := os.environ.get("QUIPARLE_CACHE"):
        return Path(chosen).expanduser()
    import platformdirs

    return platformdirs.user_cache_path("quiparle", appauthor=False)


MEDIA_SUFFIXES = [  # of several copies of one recording, the earlier suffix is likelier to be the original
    f".{suffix}"
    for suffix in """
    wav flac sph aiff aif opus ogg mp3 m4a mp4 mov mkv webm mpg 3g2 3ga 3gp aac ac3 aifc amr ape asf au avi
    awb bwf caf dss dts dv eac3 flv gsm m2t m2ts m4b m4v mka mp2 mpa mpc mpeg mpga mts mxf oga ogv ra rf64 rm
    snd spx ts tta vob w64 wave weba wma wmv wv
    """.split()  # noqa: SIM905
]
_SYSTEM_FOLDERS = {"$RECYCLE.BIN", "System Volume Information", "lost+found", "__MACOSX", "@eaDir"}


def unreadable(path: str | Path, error: OSError) -> AudioError:
    if isinstance(error, FileNotFoundError):
        hint = "; download it first, quiparle reads no URL" if "://" in str(path) else ""
        return AudioError(f"{one_line(str(path))} does not exist{hint}")
    return AudioError(f"{one_line(str(path))} cannot be read: {(error.strerror or str(error)).lower()}")


def is_folder(path: StrPath) -> bool:
    return os.path.isdir(path)  # noqa: PTH112 (Path's own raises on a name that is too long or out of reach)


def is_there(path: StrPath) -> bool:
    return os.path.exists(path)  # noqa: PTH110 (likewise)


def is_media(name: str) -> bool:
    """Whether a file's name is that of audio or video, and not hidden."""
    return name[0] != "." and name[name.rfind(".") :].lower() in MEDIA_SUFFIXES


def media_in(folder: Path, on_error: OnError) -> Iterator[Path]:
    """In order of name, at any depth, less hidden files. Links are followed, to each folder once."""
    seen = set()
    for parent, folders, files in os.walk(
        folder, onerror=lambda error: on_error(unreadable(error.filename, error)), followlinks=True
    ):
        if (real := os.path.realpath(parent)) in seen:
            folders.clear()
            continue
        seen.add(real)
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _SYSTEM_FOLDERS)
        for name in sorted(files):
            if is_media(name):
                yield Path(parent, name)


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

"""The folder that a recogniser goes to, and the one beside it where the work is kept."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from quiparle.asr.kaldi.model import MANIFEST, is_own_file
from quiparle.core.errors import OutputError

_LOCK = "quiparle.lock"


def check_destination(folder: Path, overwrite: bool) -> None:
    """Only a recogniser is ever replaced, and only if nothing else has been put in with it."""
    if not folder.parent.is_dir():
        raise OutputError(f"{folder} cannot be written: there is no folder {folder.parent}; make it first")
    if not folder.exists() or (folder.is_dir() and not any(folder.iterdir())):
        return
    if not (folder / MANIFEST).is_file():
        raise OutputError(f"{folder} exists and is not a recogniser; name a new folder")
    if not overwrite:
        raise OutputError(f"{folder} already exists; choose another name, or replace it with --overwrite")
    for file in folder.iterdir():
        if not is_own_file(file.name) and file.name != ".DS_Store":
            raise OutputError(f"{folder} also holds {file.name}, which would be lost; move it out first")


@contextmanager
def work_folder(destination: Path) -> Iterator[Path]:
    """Held by one run at a time, and private: it holds what was said, and by which voices."""
    folder = destination.with_name(f"{destination.name}.work")
    try:
        folder.mkdir(mode=0o700, exist_ok=True)
        if any(folder.iterdir()) and not (folder / _LOCK).is_dir():
            raise OutputError(
                f"{folder} is needed for the work, and holds something else; choose another name"
            )
        (folder / _LOCK).mkdir(exist_ok=True)
        with FileLock(folder / _LOCK / "held", timeout=0):
            yield folder
    except Timeout:
        raise OutputError(f"another run is training {destination}; wait for it to end") from None
    except OSError as error:
        raise OutputError(f"{folder} cannot be written: {error.strerror or error}") from None


@contextmanager
def replacing(destination: Path, work: Path, overwrite: bool) -> Iterator[Path]:
    """An empty folder that takes the destination's place once it is filled."""
    new, old = work / "new", work / "old"
    for leftover in new, old:
        shutil.rmtree(leftover, ignore_errors=True)
    new.mkdir()
    yield new
    check_destination(destination, overwrite)
    if destination.exists():
        destination.rename(old)
    new.rename(destination)
    shutil.rmtree(old, ignore_errors=True)

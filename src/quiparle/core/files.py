"""Writing a file without ever losing one."""

import os
import stat
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from quiparle.core import StrPath
from quiparle.core.errors import OutputError
from quiparle.core.text import utf8


def _status(path: StrPath | int) -> os.stat_result | None:
    try:
        return os.stat(path)  # noqa: PTH116 (descriptors too)
    except OSError:
        return None


def _same(status: os.stat_result, other: StrPath | int) -> bool:
    theirs = _status(other)
    return theirs is not None and os.path.samestat(status, theirs)


def _stream(path: Path) -> Path | int | None:
    """What to open if the path is a device, a pipe, or this process's own output under another name."""
    status = _status(path)
    if status is None or stat.S_ISDIR(status.st_mode):
        return None
    for descriptor in (1, 2):
        if _same(status, descriptor):
            return descriptor
    return None if stat.S_ISREG(status.st_mode) else path


def _exists(path: StrPath) -> OutputError:
    return OutputError(f"{path} already exists; choose another name, or replace it with --overwrite")


def check_writable(
    path: StrPath, overwrite: bool = False, inputs: Iterable[StrPath] = (), *, parents: bool = False
) -> None:
    """Raise now the OutputError that writing would raise after the work is done.

    An input of "-" is standard input. With `parents`, missing folders are taken as yet to be made.
    """
    try:
        status = Path(path).stat()
    except FileNotFoundError:
        status = None
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}") from None
    if os.fspath(path).endswith(("/", os.sep)) or (status and stat.S_ISDIR(status.st_mode)):
        raise OutputError(f"{path} is a folder; give the name of a file")
    if status:
        if stat.S_ISREG(status.st_mode) and any(_same(status, 0 if one == "-" else one) for one in inputs):
            raise OutputError(f"{path} is one of the inputs, which are never replaced; choose another name")
        if _stream(Path(path)) is not None:
            return
        if not overwrite:
            raise _exists(path)
        if not os.access(path, os.W_OK):
            raise OutputError(f"{path} is read-only; choose another name")
    folder = Path(os.path.realpath(path)).parent
    while parents and not folder.exists():
        folder = folder.parent
    if not folder.is_dir():
        raise OutputError(f"{path} cannot be written: there is no folder {folder}; make it first")
    try:  # permission bits say nothing of read-only disks, quotas or root
        probe = _temporary(folder)
        probe.touch(exist_ok=False)
        probe.unlink()
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}; choose another folder") from None


def _temporary(folder: Path) -> Path:
    return folder / f".quiparle-{os.urandom(6).hex()}.part"


def _publish_new(temporary: Path, target: Path) -> None:
    """Give the file its name, unless another file has it: a link fails where a rename would replace."""
    try:
        os.link(temporary, target)
    except FileExistsError:
        raise
    except OSError:  # FAT and some network disks have no links: claim the name first
        target.touch(exist_ok=False)
        temporary.replace(target)


def _write_whole(target: Path, data: bytes, overwrite: bool) -> None:
    temporary = _temporary(target.parent)
    try:
        with temporary.open("xb") as file:
            with suppress(OSError):  # a private file stays private
                temporary.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if overwrite:
            temporary.replace(target)
        else:
            _publish_new(temporary, target)
    finally:
        temporary.unlink(missing_ok=True)


def write_file(path: StrPath, content: bytes | str, *, overwrite: bool = False) -> None:
    """Write all of the content or none of it, text as UTF-8. Links are followed; pipes are written to."""
    data = utf8(content) if isinstance(content, str) else content
    try:
        if (stream := _stream(Path(path))) is None:
            _write_whole(Path(os.path.realpath(path)), data, overwrite)
        else:
            with open(stream, "wb", closefd=isinstance(stream, Path)) as file:
                file.write(data)
    except FileExistsError:
        raise _exists(path) from None
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"{path} cannot be written: {error.strerror}") from None

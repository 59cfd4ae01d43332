"""Model files, from the standard Hugging Face cache or else from the hub."""

import hashlib
import os
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from quiparle.core.errors import ModelError
from quiparle.core.paths import cache_folder

RETRY_AFTER = 24 * 3600
ANSWER_TIMEOUT = 10.0


@dataclass(frozen=True)
class ModelFile:
    repository: str
    revision: str
    filename: str
    sha256: str | None

    def __str__(self) -> str:
        return f"{self.repository}/{self.filename}"


class AbsentFileError(ModelError):
    """The repository exists and has no such file."""


def fetch(file: ModelFile, *, insist: bool = False) -> Path:
    """The path of an intact copy of `file`, which is downloaded only if there is none.

    A pinned file has a fallback, so a download that failed is not tried again for a day, unless `insist`.
    """
    path = _in_cache(file, "snapshots")
    if path and _is_intact(path, file):
        return path
    if not insist and _in_cache(file, ".no_exist"):
        raise _absent(file)
    if _is_offline():
        state = "damaged" if path else "not on disk"
        raise ModelError(f"{file} is {state} and HF_HUB_OFFLINE is set")
    record = _failure_record(file)
    if not insist and file.sha256 and (cause := _recent_failure(record)):
        raise ModelError(f"{file} could not be downloaded within the last day ({cause})")
    try:
        path = _download(file, replace=path is not None)
    except AbsentFileError:
        raise
    except Exception as error:  # the client raises its own classes, its transport's and the system's
        cause = _cause(error)
        with suppress(OSError):
            record.parent.mkdir(parents=True, exist_ok=True)
            record.write_text(cause, encoding="utf-8")
        raise ModelError(f"{file} could not be downloaded ({cause})") from error
    with suppress(OSError):
        record.unlink()
    return path


def _hub_cache() -> Path:
    """The client's documented rule. Importing the client to ask would add 0.2 s to every start."""
    setting = os.environ.get
    home = setting("HF_HOME") or f"{setting('XDG_CACHE_HOME') or '~/.cache'}/huggingface"
    folder = setting("HF_HUB_CACHE") or setting("HUGGINGFACE_HUB_CACHE") or f"{home}/hub"
    return Path(os.path.expandvars(folder)).expanduser()


def _is_offline() -> bool:
    value = os.environ.get("HF_HUB_OFFLINE") or os.environ.get("TRANSFORMERS_OFFLINE", "")
    return value.upper() in {"1", "ON", "YES", "TRUE"}


def _endpoint() -> str:
    return (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")


def _in_cache(file: ModelFile, section: str) -> Path | None:
    folder = _hub_cache() / f"models--{file.repository.replace('/', '--')}"
    commit = file.revision
    with suppress(OSError, ValueError):
        commit = (folder / "refs" / file.revision).read_text(encoding="ascii").strip()
    path = folder / section / commit / file.filename
    with suppress(OSError):
        if path.is_file():
            return path
    return None


def _is_intact(path: Path, file: ModelFile) -> bool:
    try:
        with path.open("rb") as stream:
            return file.sha256 is None or hashlib.file_digest(stream, "sha256").hexdigest() == file.sha256
    except OSError:
        return False


def _failure_record(file: ModelFile) -> Path:
    # Another mirror or another cache deserves its own try.
    attempt = os.fsencode(f"{_endpoint()} {_hub_cache()} {file!r}")
    return cache_folder() / "failed-downloads" / hashlib.sha256(attempt).hexdigest()[:16]


def _recent_failure(record: Path) -> str | None:
    with suppress(OSError, ValueError):
        if abs(time.time() - record.stat().st_mtime) < RETRY_AFTER:
            return record.read_text(encoding="utf-8")
    return None


def _absent(file: ModelFile) -> AbsentFileError:
    return AbsentFileError(f"{file.repository} has no file {file.filename}")


def _download(file: ModelFile, *, replace: bool) -> Path:
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import RemoteEntryNotFoundError

    constants.HF_HUB_DISABLE_TELEMETRY = True  # the program that calls us may have imported the client first
    url = hf_hub_url(file.repository, file.filename, revision=file.revision, endpoint=_endpoint())
    # Without a network the download retries for minutes; this single request fails at once.
    # A missing file is left for the download to find, since it notes the absence in the cache.
    with suppress(RemoteEntryNotFoundError):
        get_hf_file_metadata(url, token=False, timeout=ANSWER_TIMEOUT, endpoint=_endpoint())
    try:
        path = Path(
            hf_hub_download(
                file.repository,
                file.filename,
                revision=file.revision,
                cache_dir=_hub_cache(),
                endpoint=_endpoint(),
                token=False,
                force_download=replace,
            )
        )
    except RemoteEntryNotFoundError as error:
        if file.sha256 is None:
            raise _absent(file) from error
        raise
    if not _is_intact(path, file):
        path.resolve().unlink(missing_ok=True)
        path.unlink(missing_ok=True)
        raise ModelError("wrong checksum")
    return path


def _cause(error: BaseException) -> str:
    if isinstance(error, ModelError):
        return str(error)
    if (response := getattr(error, "response", None)) is not None:
        return f"the hub answered {response.status_code}"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or _hub_cache()}: {error.strerror}"
    kind = type(error).__name__
    if "Timeout" in kind:
        return "the hub did not answer"
    if kind in {"ConnectError", "ProxyError"}:
        return f"no connection to the hub: {error}"
    if kind in {"ReadError", "RemoteProtocolError"}:
        return "the connection was interrupted"
    return str(error).partition("\n")[0] or kind

"""Runs a process, and measures its wall time and peak memory. POSIX only."""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

_NO_TELEMETRY = ("ORT_DISABLE_TELEMETRY", "HF_HUB_DISABLE_TELEMETRY", "DO_NOT_TRACK")
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "QUIPARLE_VOICE_MODEL")


class RunError(Exception):
    """A process that failed, with the last line of its standard error."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    megabytes: float


def run(command: Sequence[object]) -> Cost:
    """Every system runs in the same environment: no telemetry, no BLAS override, no enrolled voices."""
    environment = {name: value for name, value in os.environ.items() if name not in _UNSET}
    environment |= dict.fromkeys(_NO_TELEMETRY, "1") | {"PYANNOTE_METRICS_ENABLED": "0"}
    with tempfile.TemporaryDirectory() as folder:
        environment["QUIPARLE_LIBRARY"] = str(Path(folder, "library.db"))
        # On Linux a process's peak memory starts from its parent's, so a small process stands in between.
        launcher = [sys.executable, "-S", __file__, *map(str, command)]
        done = subprocess.run(launcher, env=environment, capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise RunError(done.stderr.strip().rpartition("\n")[2] or "failed without a message")
    return Cost(*map(float, done.stdout.split()))


def quiparle(*words: object) -> Cost:
    return run([sys.executable, "-m", "quiparle", *words])


def add_peer_option(parser: argparse.ArgumentParser, peer: str) -> None:
    from quiparle.core.paths import cache_folder

    parser.add_argument(
        "--peer-env",
        type=Path,
        default=cache_folder() / "peers" / peer,
        metavar="DIR",
        help=f"{peer}'s virtual environment, made if absent (default: in quiparle's cache)",
    )


def peer_python(folder: Path, *pip_arguments: str) -> Path:
    """The Python of a peer's own environment, which is made if absent."""
    python = folder.absolute() / "bin" / "python"
    if not python.exists():
        venv.create(folder, with_pip=True)
    run([python, "-m", "pip", "install", "--disable-pip-version-check", *pip_arguments])
    return python


def _launch(command: list[str]) -> int:
    start = time.perf_counter()
    mute = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ, file_actions=[mute]), 0)
    unit = 1 if sys.platform == "darwin" else 1024
    print(time.perf_counter() - start, usage.ru_maxrss * unit / 1e6)
    if os.WIFSIGNALED(status):
        print(f"\nkilled by {signal.Signals(os.WTERMSIG(status)).name}", file=sys.stderr)
    return int(status != 0)


if __name__ == "__main__":
    sys.exit(_launch(sys.argv[1:]))

"""Runs Kaldi's programs, and never twice for the same result.

Each step fills a folder that is named after its command. The command names its inputs, which are earlier
steps, so a change anywhere renames exactly the steps that depend on it. A folder gets its name only once it
is complete. Commands hold these names and numbers, never a user's path or text.
"""

import hashlib
import os
import re
import shutil
import signal
import subprocess
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from quiparle.core import Progress, no_progress
from quiparle.core.errors import QuiparleError
from quiparle.core.threads import Item, Output, parallel_map

_PROGRAMS = ("gmm-latgen-faster", "compile-graph", "lattice-lmrescore-const-arpa", "fstcompile", "bash")
_STEPS = "steps"


def require_kaldi() -> None:
    if missing := [program for program in _PROGRAMS if not shutil.which(program)]:
        raise QuiparleError(
            f"a trained recogniser needs Kaldi, and {missing[0]} is not on PATH; install it with "
            "`micromamba create -n kaldi -c conda-forge 'kaldi=*=cpu*'`, then add that environment's "
            "bin folder to PATH"
        )


def digest(content: bytes | str) -> str:
    data = content.encode("utf-8", "backslashreplace") if isinstance(content, str) else content
    return hashlib.sha256(data).hexdigest()[:16]


class StepCache:
    """Names that its methods take and return are relative to `folder`."""

    def __init__(self, folder: Path, threads: int, progress: Progress = no_progress) -> None:
        self.folder, self.threads, self.progress = folder, threads, progress
        self._used: set[str] = set()

    def build(self, key: str, fill: Callable[[Path], object]) -> str:
        """The folder that `fill` fills. `key` holds everything that its content depends on."""
        name = f"{_STEPS}/{digest(key)}"
        self._used.add(name)
        if not (self.folder / name).is_dir():
            unfinished = self.folder / f"{name}-{os.urandom(4).hex()}"
            unfinished.mkdir(parents=True)
            try:
                fill(unfinished)
                if not (self.folder / name).is_dir():  # two threads may have been given the same step
                    unfinished.rename(self.folder / name)
            finally:
                shutil.rmtree(unfinished, ignore_errors=True)
        return name

    def write(self, text: str) -> str:
        """A file that holds the text."""
        return self.build(text, lambda unfinished: (unfinished / "text").write_text(text, "utf-8")) + "/text"

    def make(self, command: str, first: Sequence[str] = (), harmless: str | None = None) -> str:
        """The folder that a command writes into, which it calls @.

        The commands in `first` run before it, side by side; what they leave in @/scratch is not kept.
        A failure is none if its message matches `harmless`.
        """

        def fill(unfinished: Path) -> None:
            (unfinished / "scratch").mkdir()
            here = f"{_STEPS}/{unfinished.name}"
            self.each(lambda one: self._run(one.replace("@", here), harmless), first)
            self._run(command.replace("@", here), harmless)
            shutil.rmtree(unfinished / "scratch")

        return self.build("\n".join([*first, command]), fill)

    def read(self, name: str) -> list[list[str]]:
        """The fields of each line of a text file."""
        return [line.split() for line in (self.folder / name).read_text("utf-8").splitlines()]

    def each(
        self, function: Callable[[Item], Output], items: Iterable[Item], title: str | None = None
    ) -> list[Output]:
        """`function` of each item, on all threads. With a title, the progress is shown."""
        waiting, done = list(items), list[None]()

        def work(item: Item) -> Output:
            if title:
                self.progress(title, len(done), len(waiting))
            output = function(item)
            done.append(None)
            return output

        return parallel_map(work, waiting, self.threads)

    def tidy(self) -> None:
        """Delete the steps that nothing has asked for since this cache was opened."""
        for step in (self.folder / _STEPS).iterdir():
            if f"{_STEPS}/{step.name}" not in self._used:
                shutil.rmtree(step, ignore_errors=True)

    def _run(self, command: str, harmless: str | None) -> None:
        done = subprocess.run(
            ["bash", "-e", "-o", "pipefail", "-c", command],
            cwd=self.folder,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", "LC_ALL": "C"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        said = done.stderr.decode(errors="replace")
        if done.returncode in (-signal.SIGINT, 128 + signal.SIGINT):
            raise KeyboardInterrupt
        if done.returncode and not (harmless and re.search(harmless, said)):
            raise QuiparleError(f"Kaldi failed in {self.folder}: {self._cause(done.returncode, said)}")

    def _cause(self, status: int, said: str) -> str:
        if shutil.disk_usage(self.folder).free < 2**24:
            return "the disk is full; make room and run the command again"
        if status in (-signal.SIGKILL, 128 + signal.SIGKILL):
            return "it was killed, perhaps for want of memory; run the command again with fewer --threads"
        errors = re.findall(r"^(?:ERROR|ASSERTION_FAILED|FATAL).*", said, re.MULTILINE)
        return errors[0] if errors else said.strip().rpartition("\n")[2]

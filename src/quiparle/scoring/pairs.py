"""Finding references and hypotheses, and pairing them by recording."""

import os
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from quiparle import formats
from quiparle.core import StrPath
from quiparle.core.errors import FormatError, log
from quiparle.core.result import Recording, Result, extent
from quiparle.core.timeline import Span, union
from quiparle.formats.nist import read_uem
from quiparle.formats.spreadsheets import recording_name

Results = StrPath | Result | Sequence[StrPath | Result]


@dataclass(frozen=True, slots=True)
class Pair:
    reference: Result
    hypothesis: Result
    regions: list[Span]

    @property
    def name(self) -> str:
        return self.reference.recording.name


def loosely(name: str) -> str:
    """A name without the differences that programs make: underscores for spaces, accents split off."""
    return unicodedata.normalize("NFC", "_".join(name.split()))


def items(source: Results) -> list[Path | Result]:
    several = [source] if isinstance(source, str | os.PathLike | Result) else source
    return [item if isinstance(item, Result) else Path(item) for item in several]


def listed(names: Iterable[str]) -> str:
    names = list(names)
    return ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")


def by_format(path: Path) -> dict[str, list[Path]]:
    """A file, or the files of a folder, by the name of their format."""
    if not path.exists():
        raise FormatError(f"{path} does not exist")
    files = sorted(file for file in path.iterdir() if file.name[0] != ".") if path.is_dir() else [path]
    found: dict[str, list[Path]] = {}
    for file in files:
        if (format := formats.of_path(file)) and not file.is_dir():
            found.setdefault(format.name, []).append(file)
    return found


def load(source: Results, preferred: Sequence[str]) -> dict[str, Result]:
    """Results by recording. A folder may hold several formats: the first of `preferred` in it is read."""
    results: dict[str, Result] = {}
    origins: dict[str, str] = {}
    for item in items(source):
        if isinstance(item, Result):
            loaded = [("a result", item)]
        else:
            found = by_format(item)
            files = next((found[name] for name in preferred if name in found), None)
            if files is None:
                suffixes = ", ".join(f".{name}" for name in preferred)
                raise FormatError(f"{item} has nothing to score for this task, which reads {suffixes}")
            loaded = [(str(file), result) for file in files for result in formats.read(file)]
        for origin, result in loaded:
            if (name := result.recording.name) in results:
                raise FormatError(f'{origins[name]} and {origin} are both about "{name}"; keep one of them')
            results[name], origins[name] = result, origin
    return results


def _regions(reference: Results, uem: StrPath | None) -> dict[str, list[Span]]:
    files = []
    if uem is not None:
        files = by_format(Path(uem)).get("uem", []) if Path(uem).is_dir() else [Path(uem)]
        if not files:
            raise FormatError(f"{uem} holds no .uem file")
    else:
        for item in items(reference):
            if isinstance(item, Path):
                beside = item if item.is_dir() else item.with_name(f"{recording_name(item)}.uem")
                files += by_format(beside).get("uem", []) if beside.exists() else []
    regions: dict[str, list[Span]] = {}
    for file in files:
        for name, spans in read_uem(file).items():
            regions[loosely(name)] = union(regions.get(loosely(name), []) + spans)
    return regions


def _alone(source: Results, results: dict[str, Result]) -> bool:
    return len(results) == 1 and not any(isinstance(item, Path) and item.is_dir() for item in items(source))


def pair_up(
    reference: Results, hypothesis: Results, preferred: Sequence[str], uem: StrPath | None
) -> list[Pair]:
    """A pair for each reference. Without a UEM, the whole of a recording is scored."""
    # JSON holds the most, so it comes first for a hypothesis; beside references it is more likely an output.
    truths, guesses = load(reference, [*preferred, "json"]), load(hypothesis, ["json", *preferred])
    regions = _regions(reference, uem)
    if _alone(reference, truths):
        (name,) = truths
        if _alone(hypothesis, guesses):
            guesses = dict.fromkeys(truths, *guesses.values())
        if len(regions) == 1:
            regions = dict.fromkeys([loosely(name)], *regions.values())
    spare = {loosely(name): name for name in guesses if name not in truths}
    pairs, missing = [], []
    for name, truth in sorted(truths.items()):
        guess = guesses.pop(name if name in guesses else spare.get(loosely(name), name), None)
        if guess is None:
            missing.append(name)
            guess = Result(Recording(name, 0.0))
        whole = [(0.0, max(extent(truth), extent(guess)))]
        pairs.append(Pair(truth, guess, regions.get(loosely(name), whole)))
    if missing:
        log.warning("no hypothesis for %s: counted as all missed", listed(missing))
    if guesses:
        log.warning("no reference for %s: not scored", listed(guesses))
    if (regions or uem) and (unbounded := [name for name in truths if loosely(name) not in regions]):
        log.warning("no UEM line for %s: scored whole", listed(unbounded))
    return pairs


def systems(hypotheses: Sequence[str], reference: str) -> dict[str, list[str]]:
    """Each argument is a system, but files about different recordings, as `out/*.rttm` gives, are one."""
    if len(hypotheses) > 1 and not any(Path(path).is_dir() for path in hypotheses):
        names = [result.recording.name for path in hypotheses for result in formats.read(path)]
        several = Path(reference).is_dir() or len(formats.read(reference)) > 1
        if several and len(set(names)) == len(names):
            return {listed(hypotheses): list(hypotheses)}
    return {path: [path] for path in hypotheses}

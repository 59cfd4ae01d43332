"""A saved result in another format, without recomputing."""

from collections.abc import Mapping, Sequence

from quiparle import formats
from quiparle.core import StrPath
from quiparle.core.errors import UsageError
from quiparle.core.files import check_writable
from quiparle.core.result import Result, renamed
from quiparle.core.text import one_line


def all_renamed(results: Sequence[Result], names: Mapping[str, str]) -> list[Result]:
    """Each key of `names` must be the id or the name of a speaker in one of the results."""
    speakers = [speaker for result in results for speaker in result.speakers]
    for old in names:
        if not any(old in (speaker.id, speaker.name) for speaker in speakers):
            known = one_line(", ".join(dict.fromkeys(speaker.id for speaker in speakers))) or "none"
            raise UsageError(f'no speaker is called "{old}"; the speakers are: {known}')
    return [renamed(result, names) for result in results]


def convert(
    source: Result | StrPath,
    output: StrPath,
    *,
    names: Mapping[str, str] | None = None,
    format: str | None = None,
    overwrite: bool = False,
) -> Result:
    """Write a result, or a file of one, with speakers named as in `{"S1": "Ada"}`. Gives what was written."""
    results = [source] if isinstance(source, Result) else formats.read(source)
    if len(results) != 1:
        raise UsageError(f"{source} holds {len(results)} recordings; convert each of quiparle.read's results")
    check_writable(output, overwrite, [] if isinstance(source, Result) else [source])
    [result] = all_renamed(results, names or {})
    formats.write(result, output, format=format, overwrite=overwrite)
    return result

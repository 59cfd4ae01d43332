import pytest

from quiparle.core.result import Recording, Result, Speaker, Turn


@pytest.fixture
def timeline():
    """A result from (start, end, id) turns; speakers that are not given are anonymous."""

    def build(*turns, name="show", speakers=(), **parts):
        known = {turn[2]: Speaker(turn[2]) for turn in turns} | {s.id: s for s in speakers}
        recording = Recording(name, max((turn[1] for turn in turns), default=0))
        return Result(
            recording, speakers=tuple(known.values()), turns=tuple(Turn(*t) for t in turns), **parts
        )

    return build

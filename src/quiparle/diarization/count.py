"""What the user knows of the number of speakers."""

from dataclasses import dataclass
from operator import index

from quiparle.errors import UsageError

MOST_SPEAKERS = 1000


@dataclass(frozen=True)
class Count:
    fewest: int = 1
    most: int | None = None

    @classmethod
    def of(cls, exactly: int | None, fewest: int | None, most: int | None) -> "Count":
        for number in exactly, fewest, most:
            if number is not None and not 1 <= index(number) <= MOST_SPEAKERS:
                raise UsageError(f"a number of speakers must be from 1 to {MOST_SPEAKERS}, not {number}")
        if exactly and (fewest or most):
            raise UsageError("give either the exact number of speakers, or a minimum and a maximum")
        if fewest and most and fewest > most:
            raise UsageError(f"the minimum number of speakers ({fewest}) is above the maximum ({most})")
        return cls(exactly or fewest or 1, exactly or most)


UNKNOWN_COUNT = Count()

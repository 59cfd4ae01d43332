import pytest

from quiparle.core.result import Event, ModelNames, Recording, Result, Speaker, Turn, Word


def _say(speaker, start, text, step=0.4):
    return [
        Word(round(start + n * step, 3), round(start + (n + 1) * step, 3), word, speaker, 0.9)
        for n, word in enumerate(text.split())
    ]


@pytest.fixture
def say():
    return _say


@pytest.fixture
def talk():
    """Music, then Ada, whom a caller interrupts."""
    return Result(
        Recording("news", 20.0),
        ModelNames(voice="gmm"),
        (Speaker("S1", "Ada", 0.99, "female"), Speaker("S2", gender="male")),
        (Turn(5.0, 7.4, "S1"), Turn(6.9, 8.1, "S2", "narrow"), Turn(12.0, 12.8, "S1")),
        (Event(0.5, 5.5, "music"), Event(5.0, 8.1, "speech"), Event(12.0, 12.8, "speech")),
        (
            *_say("S1", 5, "Good evening, here is the news."),
            *_say("S2", 6.9, "Is it, though?"),
            *_say("S1", 12, "It is."),
        ),
    )


@pytest.fixture(
    params=[
        "Ada Lovelace",
        "李 明",
        'Zoé "Z" O\'Neil',
        '"quoted',
        "<b>a&b</b>",
        "=1+1",
        "50%20;;#",
        "*a_b* [c](d) #",
        "<NA>",
    ]
)
def odd_name(request):
    return request.param

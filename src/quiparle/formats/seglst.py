"""SegLST, the JSON list of segments that CHiME and MeetEval use."""

from quiparle.formats.labels import one_line
from quiparle.formats.native import dumps
from quiparle.formats.passages import passages
from quiparle.result import Result


def render(result: Result) -> str:
    segments = [
        {
            "session_id": result.recording.name,
            "speaker": one_line(passage.label),
            "start_time": round(float(passage.start), 3),
            "end_time": round(float(passage.end), 3),
            "words": passage.text,
        }
        for passage in passages(result)
    ]
    return dumps(segments) + "\n"

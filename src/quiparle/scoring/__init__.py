"""Measuring results against references. Most of it needs the `score` extra."""

from quiparle.scoring.detection import Curve, cllr, det_curve, draw_det, eer
from quiparle.scoring.diarization import DiarizationScore, score_diarization
from quiparle.scoring.events import EventScore, score_events
from quiparle.scoring.report import Report
from quiparle.scoring.tasks import compare, score
from quiparle.scoring.tracking import TrackingScore, score_tracking
from quiparle.scoring.words import WordScore, score_words

__all__ = [
    "Curve",
    "DiarizationScore",
    "EventScore",
    "Report",
    "TrackingScore",
    "WordScore",
    "cllr",
    "compare",
    "det_curve",
    "draw_det",
    "eer",
    "score",
    "score_diarization",
    "score_events",
    "score_tracking",
    "score_words",
]

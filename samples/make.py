"""Make interview.opus and its references from three synthetic voices. Needs `pip install piper-tts`."""

import os
import re
from pathlib import Path

import numpy as np

from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.audio.encode import encode
from quiparle.models.hub import ModelFile, fetch

NAME = "interview"
VOICES = {
    "host": "en/en_GB/cori/high/en_GB-cori-high",
    "baker": "en/en_US/john/medium/en_US-john-medium",
    "miller": "en/en_US/ljspeech/medium/en_US-ljspeech-medium",
}
SCRIPT = [
    ("host", "Good morning, and welcome. Today we follow a loaf of bread from the field to the table."),
    ("baker", "Thank you. My day starts at four, when the street is still dark and the oven is cold."),
    ("host", "That is very early. And where does the flour come from, before it reaches your door?"),
    ("miller", "It comes from our mill by the river. We grind the wheat slowly, between two heavy stones."),
    ("baker", "You can feel the difference in your hands. The dough takes more water, and it rises gently."),
    ("miller", "The weather matters too. After a wet summer, the grain has to dry for several weeks."),
    ("host", "Many people would like to bake at home. What is the first thing they should learn?"),
    ("baker", "Learn to wait. Mix the dough in the evening, leave it somewhere cool, and bake it next day."),
    ("miller", "And buy a small bag at a time, because fresh flour tastes much better than old flour."),
    ("host", "Patience and fresh flour, then. Thank you both for coming, and thank you for listening."),
]
TURN_PAUSE, SENTENCE_PAUSE = 0.6, 0.25
SPEECH_LEVEL, ROOM_LEVEL = 0.06, 0.0005


def load_voice(stem: str):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from piper import PiperVoice

    model, settings = (
        fetch(ModelFile("rhasspy/piper-voices", "main", stem + suffix, None))
        for suffix in (".onnx", ".onnx.json")
    )
    return PiperVoice.load(model, settings)


def silence(seconds: float) -> np.ndarray:
    return np.zeros(round(seconds * SAMPLE_RATE), np.float32)


def speak(voice, text: str) -> np.ndarray:
    """A turn with no silence at either end, so that its length is its reference."""
    parts = []
    for sentence in voice.synthesize(text):
        samples = read_audio(sentence.audio_float_array, sample_rate=sentence.sample_rate)
        loud = np.flatnonzero(np.abs(samples) > 0.01)
        parts += [silence(SENTENCE_PAUSE), samples[loud[0] : loud[-1]]]
    turn = np.concatenate(parts[1:])
    return turn * SPEECH_LEVEL / turn.std()


def main() -> None:
    voices = {speaker: load_voice(stem) for speaker, stem in VOICES.items()}
    parts, rttm, stm = [silence(TURN_PAUSE)], "", ""
    for speaker, text in SCRIPT:
        turn = speak(voices[speaker], text)
        start, length = sum(map(len, parts)) / SAMPLE_RATE, len(turn) / SAMPLE_RATE
        words = " ".join(re.findall(r"[a-z']+", text.lower()))
        rttm += f"SPEAKER {NAME} 1 {start:.3f} {length:.3f} <NA> <NA> {speaker} <NA> <NA>\n"
        stm += f"{NAME} 1 {speaker} {start:.3f} {start + length:.3f} {words}\n"
        parts += [turn, silence(TURN_PAUSE)]
    samples = np.concatenate(parts)
    samples += np.random.default_rng(0).normal(0, ROOM_LEVEL, len(samples))
    stem = Path(__file__).with_name(NAME)
    stem.with_suffix(".opus").write_bytes(encode(samples, "opus", 32_000))
    stem.with_suffix(".rttm").write_text(rttm, encoding="utf-8")
    stem.with_suffix(".stm").write_text(stm, encoding="utf-8")


if __name__ == "__main__":
    main()

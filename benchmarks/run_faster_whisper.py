"""Runs in faster-whisper's environment: `run_faster_whisper.py MODE MODEL THREADS LANGUAGE OUTPUT FILE...`.

Writes OUTPUT/STEM.json in quiparle's format, with every word given to one speaker.
"""

import json
import sys
from functools import partial
from pathlib import Path

from faster_whisper import BatchedInferencePipeline, WhisperModel


def main(mode: str, folder: str, threads: str, language: str, output: str, *files: str) -> None:
    model = WhisperModel(folder, device="cpu", compute_type="int8", cpu_threads=int(threads))
    batched = partial(BatchedInferencePipeline(model).transcribe, beam_size=1)
    transcribe = batched if mode == "batched" else model.transcribe
    for file in map(Path, files):
        segments, details = transcribe(str(file), language=language or None, word_timestamps=True)
        words = [
            {"start": word.start, "end": max(word.start, word.end), "text": text, "speaker": "S1"}
            for segment in segments
            for word in segment.words
            if (text := word.word.strip())
        ]
        result = {
            "format": 1,
            "recording": {"name": file.stem, "duration": details.duration},
            "speakers": [{"id": "S1"}],
            "words": words,
        }
        Path(output, f"{file.stem}.json").write_text(json.dumps(result), encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])

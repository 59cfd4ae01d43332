"""Runs in senko's environment: `run_senko.py OUTPUT WARM_UP.wav FILE.wav...`.

Writes OUTPUT/raw/STEM.rttm and OUTPUT/merged/STEM.rttm, senko's two kinds of turns, and in OUTPUT/seconds
the time spent in the `diarize` calls alone.
"""

import sys
import time
from pathlib import Path

import senko  # type: ignore[import-not-found]


def main(output: Path, warm_up: Path, *files: Path) -> None:
    diarizer = senko.Diarizer(device="cpu", warmup=True, quiet=True)
    diarizer.diarize(str(warm_up))
    seconds = 0.0
    for file in files:
        start = time.perf_counter()
        result = diarizer.diarize(str(file))
        seconds += time.perf_counter() - start
        name = "_".join(file.stem.split())
        for kind in "raw", "merged":
            lines = [
                f"SPEAKER {name} 1 {turn['start']:.3f} {turn['end'] - turn['start']:.3f} "
                f"<NA> <NA> {turn['speaker']} <NA> <NA>\n"
                for turn in (result[f"{kind}_segments"] if result else [])
            ]
            (output / kind).mkdir(exist_ok=True)
            (output / kind / f"{file.stem}.rttm").write_text("".join(lines), encoding="utf-8")
    (output / "seconds").write_text(str(seconds), encoding="utf-8")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))

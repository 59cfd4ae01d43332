"""Times the page and the report in Chromium, on the sample repeated for five hours.

    pip install ".[test]"
    python benchmarks/page.py [view] [sound] [damaged] [report] [--hours H] [--library FILE]

`--library` also times the lists of a library that `archive.py scale --keep FILE` made.
"""

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
from archive_library import word
from playwright.sync_api import Page, sync_playwright
from tables import machine, markdown

from quiparle import formats
from quiparle.audio.decode import read_audio
from quiparle.audio.mixing import mono_frame
from quiparle.core.result import Event, Recording, Result, Speaker
from quiparle.web.server import serve

ROOT = Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests"))
from web.shelving import CHROMIUM_FLAGS, shelve  # noqa: E402

SAMPLE = ROOT / "samples" / "interview.opus"
PARTS = ("view", "sound", "damaged", "report")
SPEAKERS = 24
FILES = {  # encoder, its options
    "opus": ("libopus", {}),
    "m4a": ("aac", {}),
    "constant.mp3": ("libmp3lame", {}),
    "variable.mp3": ("libmp3lame", {"abr": "1"}),
    "ts": ("mp2", {}),
}

PAINTED = "() => new Promise((done) => requestAnimationFrame(() => setTimeout(done)))"
HEARD = """async () => {
  const audio = document.querySelector("audio");
  const from = audio.currentTime;
  await audio.play();
  while (audio.seeking || audio.currentTime <= from + 0.001) await new Promise((go) => setTimeout(go, 5));
}"""
FRAMES = """async (scroll) => {
  const times = [];
  while (times.length < 240) {
    times.push(await new Promise(requestAnimationFrame));
    document.querySelector(".transcript").scrollTop += scroll;
  }
  return times;
}"""


def long_file(path: Path, minutes: int, codec: str, options: dict[str, str]) -> None:
    """A minute is encoded once, and its packets are repeated."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, 48_000, options, layout="mono")
        stream.bit_rate = 64_000
        frame = mono_frame(np.resize(read_audio(SAMPLE), 61 * 16_000), 16_000)
        frame.pts = 0
        packets = [bytes(packet) for packet in stream.encode(frame)]
        step = stream.codec_context.frame_size
        for start in range(0, minutes * 60 * 48_000, step):
            packet = av.Packet(packets[start % (60 * 48_000) // step])
            packet.stream, packet.time_base = stream, stream.codec_context.time_base
            packet.pts, packet.dts, packet.duration = start, start, step
            container.mux(packet)


def long_result(minutes: int) -> Result:
    (minute,) = formats.read(SAMPLE.with_suffix(".stm"))
    ids = [speaker.id for speaker in minute.speakers]

    def repeated(items):
        return tuple(
            replace(
                item,
                start=item.start + 60 * number,
                end=item.end + 60 * number,
                speaker=f"S{(number + ids.index(item.speaker)) % SPEAKERS}",
            )
            for number in range(minutes)
            for item in items
        )

    speakers = tuple(Speaker(f"S{number}") for number in range(SPEAKERS))
    music = tuple(Event(60 * number, 60 * number + 20, "music") for number in range(0, minutes, 10))
    turns, words = repeated(minute.turns), repeated(minute.words)
    return Result(Recording("long", 60 * minutes), speakers=speakers, turns=turns, events=music, words=words)


def timed(page: Page, *steps: Callable[[], object]) -> str:
    start = time.perf_counter()
    for step in steps:
        step()
    page.evaluate(PAINTED)
    return f"{time.perf_counter() - start:.2f} s"


def until(page: Page, selector: str) -> Callable[[], object]:
    """Checked on every frame; Playwright's own waits back off to half a second."""
    script = "async (q) => { while (!document.querySelector(q)) await new Promise(requestAnimationFrame); }"
    return lambda: page.evaluate(script, selector)


def opening(page: Page, url: str, selector: str = ".passage") -> str:
    page.goto("about:blank")
    return timed(page, lambda: page.goto(url), until(page, selector))


def seeking(page: Page, share: float) -> str:
    """From a click on the ruler until sound has been played there."""
    box = page.locator(".ticks").bounding_box()
    page.evaluate("document.querySelector('audio').pause()")
    return timed(
        page,
        lambda: page.mouse.click(box["x"] + share * box["width"], box["y"] + 5),
        lambda: page.evaluate(HEARD),
    )


def frame_rate(page: Page, scroll: int) -> str:
    gaps = np.diff(page.evaluate(FRAMES, scroll))
    return f"{1000 / gaps.mean():.0f} frames/s, longest {gaps.max():.0f} ms"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(PARTS)} (default: all)")
    parser.add_argument("--hours", type=float, default=5)
    parser.add_argument("--library", type=Path)
    arguments = parser.parse_args()
    parts, minutes = arguments.parts or PARTS, max(1, round(60 * arguments.hours))
    program = shutil.which("chromium") or sys.exit("error: this needs chromium on PATH")
    result, rows = long_result(minutes), {}

    with tempfile.TemporaryDirectory() as name, sync_playwright() as playwright:
        folder = Path(name)
        library = folder / "library.db"
        browser = playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)
        page = browser.new_page(viewport={"width": 1280, "height": 800})
        page.set_default_timeout(300_000)

        def file_of(kind: str) -> Path:
            if not (path := folder / f"long.{kind}").exists():
                long_file(path, minutes, *FILES[kind])
            return path

        with serve(library=library) as server:

            def address(path: Path) -> str:
                return f"{server.url}#/recording?id={shelve(path, result, library=library)}"

            if "view" in parts:
                rows["open the recording"] = opening(
                    page, address(shutil.copy(file_of("opus"), folder / "view.opus"))
                )
                seeking(page, 0.5)
                rows["playing"] = frame_rate(page, 0)
                page.get_by_label("Follow").uncheck()
                rows["scrolling 6,000 px/s while playing"] = frame_rate(page, 100)
                rows["zoom"] = timed(page, lambda: page.keyboard.press("+"))
                page.evaluate(
                    "document.querySelector('audio').pause(), document.querySelector('.edit').click()"
                )
                page.keyboard.type("corrected ")
                page.evaluate("document.querySelector('.passage').classList.add('stale')")
                saved = until(page, ".group:first-child .passage:first-child:not(.stale)")
                rows["save a correction"] = timed(page, lambda: page.keyboard.press("Enter"), saved)
            paths = [file_of(kind) for kind in FILES] if "sound" in parts else []
            if "damaged" in parts:
                data = file_of("constant.mp3").read_bytes()
                paths.append(folder / "long.damaged.mp3")
                paths[-1].write_bytes(data[:40_000] + np.random.default_rng(0).bytes(20_000) + data[60_000:])
            for path in paths:
                opening(page, address(path))
                first, later = seeking(page, 0.97), seeking(page, 0.4)
                rows[f"sound near the end, then elsewhere: {path.name}"] = f"{first}, {later}"

        if "report" in parts:
            report, audio, start = folder / "report.html", file_of("constant.mp3"), time.process_time()
            formats.write(result, report, audio=audio)
            rows["write the report"] = (
                f"{time.process_time() - start:.0f} s of CPU, {report.stat().st_size / 1e6:.0f} MB"
            )
            rows["open the report"] = opening(page, report.as_uri(), "audio[src]")
            rows["sound near its end"] = seeking(page, 0.97)
        if arguments.library:
            with serve(library=arguments.library) as server:
                for route in ("", "voices", "voices?named=1", f"find?text={word(0)}"):
                    rows[f"open #/{route}"] = opening(page, f"{server.url}#/{route}", "main > section")

    print(f"{minutes / 60:g} hours, {len(result.turns)} turns, {len(result.words)} words; {machine()}\n")
    print(markdown({name: {"time": figure} for name, figure in rows.items()}))


if __name__ == "__main__":
    main()

"""Measure `quiparle transcribe` and faster-whisper on a folder of transcribed audio, and print one table."""

import argparse
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from corpus import AUDIO_SUFFIXES, write_wav
from recogniser_french import SOUNDS, prompts
from tables import machine, markdown
from timing import Cost, RunError, add_peer_option, peer_python, quiparle, run

from quiparle import formats
from quiparle.audio import SAMPLE_RATE
from quiparle.audio.decode import read_audio
from quiparle.core.errors import QuiparleError, UsageError
from quiparle.core.result import Event, Recording, Result, Speaker, Word
from quiparle.core.tables import read_table
from quiparle.core.threads import thread_count
from quiparle.scoring import score_words

PEER = ("faster-whisper==1.2.1", "av<19")  # it passes an option that later versions of av refuse
CONVERTER = ("torch>=2.6,<3", "transformers>=4.40,<6", "ctranslate2>=4,<5")
ROWS = {
    "defaults": "faster-whisper int8, defaults",
    "batched": "faster-whisper int8, batched and greedy",
    "quiparle": "quiparle",
}
WARM_UP_SECONDS = 20
TOLERANCE = 0.25
PROMPT_WORDS, PROMPT_STEP = range(10, 60), 2


@dataclass(frozen=True)
class Case:
    audio: Path
    seconds: float
    reference: Result
    events: tuple[Event, ...]


def _case(audio: Path, text: str | None) -> Case:
    seconds = len(read_audio(audio)) / SAMPLE_RATE
    if text is None:
        (reference,) = formats.read(audio.with_suffix(".stm"))
    else:
        words = tuple(Word(0, seconds, word, "S1", 1) for word in text.split())
        reference = Result(Recording(audio.stem, seconds), speakers=(Speaker("S1"),), words=words)
    events = audio.with_suffix(".events.tsv")
    return Case(
        audio.absolute(), seconds, reference, formats.read(events)[0].events if events.exists() else ()
    )


def find_cases(folder: Path, patterns: list[str]) -> list[Case]:
    texts: dict[Path, str | None]
    if folder == SOUNDS:  # a sample of the whole sentences, in telephone band
        sentences = [(name, text) for name, text in prompts() if len(text.split()) in PROMPT_WORDS]
        texts = {folder / f"{name}.wav": text for name, text in sentences[::PROMPT_STEP]}
    elif (folder / "text.tsv").exists():
        rows = read_table(folder / "text.tsv", ["path", "text"])
        texts = {folder / row["path"]: row["text"] for _, row in rows}
    else:
        audio = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in AUDIO_SUFFIXES)
        texts = {path: None for path in audio if path.with_suffix(".stm").exists()}
    chosen = [path for path in texts if any(Path(path.stem).match(pattern) for pattern in patterns)]
    if not chosen:
        raise UsageError(f"{folder} has no chosen audio file with an .stm reference or a line in text.tsv")
    return [_case(path, texts[path]) for path in chosen]


def words_in_music(case: Case, result: Result) -> int:
    """Words whose middle lies where the reference has music and nobody speaks."""

    def kinds_at(time: float) -> set[str]:
        return {
            event.kind for event in case.events if event.start - TOLERANCE <= time <= event.end + TOLERANCE
        }

    return sum(kinds_at((word.start + word.end) / 2) == {"music"} for word in result.words)


def _converted(model: str, environment: Path) -> Path:
    """The same checkpoint for CTranslate2.

    The converter has an environment of its own: faster-whisper would import its PyTorch, and start slowly.
    """
    folder = environment / "models" / model.strip("/").replace("/", "--")
    if not (folder / "tokenizer.json").exists():
        python = peer_python(environment / "converter", *CONVERTER)
        copies = ["--copy_files", "preprocessor_config.json", "tokenizer.json"]
        options = ["--model", model, "--output_dir", folder, "--quantization", "int8", "--force", *copies]
        run([python, "-m", "ctranslate2.converters.transformers", *options])
    return folder


def _transcribe(row: str, files: list[Path], output: Path, arguments: argparse.Namespace) -> Cost:
    output.mkdir()
    threads = thread_count(arguments.threads)
    if row == "quiparle":
        options = ["--model", arguments.model, "--threads", threads, "--output-dir", output]
        options += ["--language", arguments.language] if arguments.language else []
        options += ["--voice-model", arguments.voice_model] if arguments.voice_model else []
        return quiparle("transcribe", *files, *options)
    python = peer_python(arguments.peer_env, *PEER)
    script = Path(__file__).with_name("run_faster_whisper.py")
    model = _converted(arguments.model, arguments.peer_env)
    return run([python, script, row, model, threads, arguments.language or "", output, *files])


def measure(row: str, cases: list[Case], arguments: argparse.Namespace) -> tuple[Cost, dict[str, str]]:
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        # The first run converts the model, and brings it into the system's cache.
        clip = write_wav(scratch / "clip.wav", read_audio(cases[0].audio, end=WARM_UP_SECONDS))
        _transcribe(row, [clip], scratch / "warm-up", arguments)
        cost = _transcribe(row, [case.audio for case in cases], scratch / "words", arguments)
        results = [formats.read(scratch / "words" / f"{case.audio.stem}.json")[0] for case in cases]
    total = score_words([case.reference for case in cases], results, language=arguments.language).total
    cells = {
        "× real time": f"{sum(case.seconds for case in cases) / cost.seconds:.1f}",
        "peak MB": f"{cost.megabytes:.0f}",
        "WER": f"{100 * (total.wer or 0):.1f}",
    }
    if row == "quiparle":
        cells["cpWER"] = f"{100 * (total.cpwer or 0):.1f}"
    if any(case.events for case in cases):
        cells["words in music"] = str(sum(map(words_in_music, cases, results)))
    return cost, cells


def _parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add(
        "folder",
        type=Path,
        help=f"audio with NAME.stm beside it, clips in text.tsv (path, text), or {SOUNDS}",
    )
    add("--files", default="*", metavar="STEMS", help="such as 'news*' or news1,solo1 (default: all)")
    add("--only", default=",".join(ROWS), metavar="ROWS", help="default: %(default)s")
    add("--model", default="openai/whisper-small", help="default: %(default)s")
    add("--language", metavar="CODE", help="told to every system (default: each detects it)")
    add("--voice-model", metavar="PATH", help="for quiparle")
    add("--threads", type=int, metavar="N", help="default: every core")
    add_peer_option(parser, "faster-whisper")
    arguments = parser.parse_args()
    if not set(arguments.only.split(",")) <= set(ROWS):
        parser.error(f"--only takes some of {','.join(ROWS)}")
    return arguments


def main() -> int:
    arguments, status = _parse(), 0
    cases = find_cases(arguments.folder, arguments.files.split(","))
    table: dict[str, dict[str, str]] = {}
    seconds: dict[str, float] = {}
    for row in (row for row in ROWS if row in arguments.only.split(",")):
        try:
            cost, cells = measure(row, cases, arguments)
        except RunError as error:
            print(f"error: {row}: {error}", file=sys.stderr)
            status = 1
            continue
        seconds[row] = cost.seconds
        if "batched" in seconds:
            cells["× batched"] = f"{seconds['batched'] / cost.seconds:.2f}"
        table[ROWS[row]] = cells
        print(f"{row}: {cells}", file=sys.stderr)
    if table:
        minutes = sum(case.seconds for case in cases) / 60
        print(f"{markdown(table)}\n\n{machine()}. {arguments.model}, {minutes:.1f} minutes, whole processes.")
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (QuiparleError, OSError) as failure:
        sys.exit(f"error: {failure}")

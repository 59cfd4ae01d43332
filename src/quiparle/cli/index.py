"""`quiparle index`."""

import argparse

from quiparle.cli import common, report


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("paths", nargs="*", metavar="PATH", help="a file, or a folder to search at any depth")
    parser.add_argument("--transcribe", action="store_true", help="store the words too, to search them")
    parser.add_argument("--redo", action="store_true", help="index unchanged files again; corrections stay")
    parser.add_argument(
        "--upgrade", action="store_true", help="move the library to --voice-model, by default the best one"
    )
    parser.add_argument("--cluster", metavar="ADDRESS", help="a Dask scheduler whose workers see these paths")
    parser.add_argument("--stream", type=int, metavar="N", help="the audio stream to read, counting from 0")
    common.add_threshold(parser)
    common.add_word_options(parser.add_argument_group("words", "With --transcribe."))
    common.add_pipeline_options(parser)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.api.indexing import index

    own = "transcribe", "redo", "upgrade", "cluster", "stream", "threshold", "library"
    options = common.chosen(arguments, *own, "language", "model", "vocabulary", *common.PIPELINE_OPTIONS)
    with common.progress_bar("indexing") as progress:
        done = index(*arguments.paths, on_error=report, progress=progress, **options)
    print(
        f"{done.added} added, {done.updated} updated, {done.moved} moved, {done.unchanged} unchanged, "
        f"{len(done.failures)} failed"
    )
    return int(bool(done.failures))

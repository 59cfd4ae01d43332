"""`quiparle serve`."""

import argparse
import sys
from contextlib import suppress

from quiparle.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--port", type=int, default=0, metavar="N", help="default: any free one")
    common.add_library(parser)


def run(arguments: argparse.Namespace) -> int:
    from quiparle.web.server import serve

    with serve(library=arguments.library, port=arguments.port) as server, suppress(KeyboardInterrupt):
        print(server.url, flush=True)
        print("Open this address in a browser, and keep it to yourself. Ctrl-C stops.", file=sys.stderr)
        server.wait()
    return 0

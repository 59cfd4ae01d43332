"""One command's arguments, with the options that `core.options` declares."""

import argparse
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import cache
from typing import Any

from quiparle.core.options import Options, flag_of, options_of


def seconds(text: str) -> float:
    if not re.fullmatch(r"([0-9]{1,3}:){0,2}([0-9]{1,9}\.?[0-9]*|\.[0-9]+)", text):
        raise argparse.ArgumentTypeError(f'"{text}" is not a time; give seconds, such as 83.5, or 1:23.5')
    return sum(float(part) * 60**place for place, part in enumerate(reversed(text.split(":"))))


class Parser(argparse.ArgumentParser):
    """The parser of a command, with the words that follow its name."""

    def __init__(self, prog: str, summary: str, words: Sequence[str]) -> None:
        super().__init__(prog, description=f"{summary[0].upper()}{summary[1:].rstrip('.')}.")
        self._words = list(words)

    def add_options(self, *names: str) -> None:
        """The `Options` of those names or, without any, all that the command takes."""
        command = self.prog.split()[1]
        group = cache(self.add_argument_group)
        for option in [one for one in fields(Options) if one.name in names] or options_of(command):
            argument = {key: value for key, value in option.metadata.items() if key not in ("group", "flag")}
            default = None if option.default == () else option.default  # argparse appends to a list only
            holder = self if names else group(option.metadata["group"])
            holder.add_argument(f"--{flag_of(option)}", dest=option.name, default=default, **argument)

    def add_inputs(self, nargs: str = "+") -> None:
        self.add_argument("files", nargs=nargs, metavar="FILE", help="audio or video; - is standard input")

    def parse(self) -> argparse.Namespace:
        # Options may stand between the other arguments, but before Python 3.12 that mishandles "--".
        return (
            self.parse_args(self._words) if "--" in self._words else self.parse_intermixed_args(self._words)
        )

    def parse_with_library(self) -> argparse.Namespace:
        self.add_options("library")
        return self.parse()

    def run_one_of(self, *actions: Callable[["Parser"], int], default: str | None = None) -> int:
        """Run the action that is named next. Each is a command called `COMMAND_ACTION`, with a docstring.

        Only `--library` may stand before its name.
        """
        named = {action.__name__.partition("_")[2]: action for action in actions}
        first = "".join(self._words[:1])
        skipped = 2 if first == "--library" else int(first.startswith("--library="))
        before, rest = self._words[:skipped], self._words[skipped:]
        if default and (not rest or (rest[0].startswith("-") and rest[0] not in ("-h", "--help"))):
            rest.insert(0, default)
        self.formatter_class = argparse.RawTextHelpFormatter
        summaries = (f"{name:12}{action.__doc__}" for name, action in named.items())
        self.add_argument("action", choices=named, metavar="ACTION", help="\n".join(summaries))
        name = self.parse_args(rest[:1]).action
        return named[name](Parser(f"{self.prog} {name}", named[name].__doc__ or name, before + rest[1:]))


def options_in(arguments: argparse.Namespace) -> dict[str, Any]:
    """Those of the arguments that are `Options`."""
    return {one.name: getattr(arguments, one.name) for one in fields(Options) if one.name in arguments}

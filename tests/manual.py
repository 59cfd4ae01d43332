"""The examples in the README and the pages, as a reader would run them."""

import re
import shlex
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"(?s)```{language}\n(.*?)```", (ROOT / page).read_text("utf-8"))


def commands(page):
    """The arguments of each line that starts with `quiparle`."""
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("quiparle ")]


def run_python(page):
    """The page's Python blocks, as one program."""
    exec("".join(blocks(page, "python")), {})

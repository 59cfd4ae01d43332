"""Imports run downward only."""

import ast
from pathlib import Path

import quiparle

SOURCE = Path(quiparle.__file__).parent
LAYERS = [  # from the top; a module may import from its own line's other packages only if they come later
    "__init__ __main__ cli web",
    "api",
    "library training",
    "pipeline models",
    "tracking transcription diarization analysis",
    "voiceprints acoustics",
    "scoring networks formats",
    "audio stats",
    "timeline batches parallel folders options arrays result errors",
]
RANKS = {name: rank for rank, name in enumerate(" ".join(LAYERS).split())}


def imported(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom | ast.Import):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for parts in (f"{prefix}{alias.name}".split(".") for alias in node.names):
                if parts[0] == "quiparle":
                    yield parts[1]


def test_no_module_imports_from_above():
    upward = {
        f"{path.relative_to(SOURCE)} imports {other}"
        for path in SOURCE.rglob("*.py")
        for other in imported(path)
        if RANKS[other] < RANKS[path.relative_to(SOURCE).parts[0].removesuffix(".py")]
    }
    assert not upward


def test_every_public_name_exists_and_hides_no_subpackage():
    assert all(callable(getattr(quiparle, name)) for name in quiparle.__all__)
    assert not set(quiparle.__all__) & set(RANKS)

"""The rules of docs/architecture.md that a program can check."""

import ast
from collections import Counter
from pathlib import Path

import quiparle

SOURCE = Path(quiparle.__file__).parent
LAYERS = [  # from the top; a module may import from its own line's other packages only if they come later
    "__init__ __main__ cli web",
    "api",
    "indexing training",
    "pipeline loader",
    "classic speakers asr",
    "models",
    "library",
    "scoring formats",
    "audio stats",
    "core",
]
RANKS = {name: rank for rank, name in enumerate(" ".join(LAYERS).split())}
NODES = [
    (path.relative_to(SOURCE), node)
    for path in SOURCE.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text("utf-8")))
]


def imported(node):
    if isinstance(node, ast.ImportFrom | ast.Import):
        prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
        for parts in (f"{prefix}{alias.name}".split(".") for alias in node.names):
            if parts[0] == "quiparle":
                yield parts[1] if parts[1:] else "__init__"


def test_no_module_imports_from_above():
    upward = {
        f"{path} imports {other}"
        for path, node in NODES
        for other in imported(node)
        if RANKS[other] < RANKS[path.parts[0].removesuffix(".py")]
        and (path.parts[0], other) != ("cli", "__init__")
    }
    assert not upward


def test_every_public_name_exists_and_hides_no_subpackage():
    assert all(callable(getattr(quiparle, name)) for name in quiparle.__all__)
    assert not set(quiparle.__all__) & set(RANKS)


def test_no_two_classes_share_a_name():
    names = Counter(node.name.lstrip("_") for _, node in NODES if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1] == []


def test_only_the_loader_knows_the_kinds_of_model():
    kinds = {"CamPlusPlus", "Gmm", "Whisper", "Kaldi"}
    assert {str(path) for path, node in NODES if isinstance(node, ast.alias) and node.name in kinds} == {
        "loader.py"
    }


def test_the_api_holds_no_sql():
    assert not [
        path for path, node in NODES if path.parts[0] == "api" and getattr(node, "attr", "") == "execute"
    ]

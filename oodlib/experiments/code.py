"""A hash of the code that a result depends on: some modules, and all that they import."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
# Read on import, so that editing a file during a run cannot mislabel what the old code computes.
SOURCES = {
    ".".join(file.relative_to(_PACKAGE.parent).with_suffix("").parts).removesuffix(
        ".__init__"
    ): file.read_bytes()
    for file in _PACKAGE.rglob("*.py")
    if "_book" not in file.relative_to(_PACKAGE).parts
}


@cache
def _analyse(source: bytes) -> tuple[str, frozenset[str]]:
    """A module's code without comments and docstrings, and the modules of ours that it imports."""
    tree, imported = ast.parse(source), set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            for name in (f"{node.module}.{alias.name}" for alias in node.names):
                imported.add(name if name in SOURCES else str(node.module))
        elif isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            node.body = node.body[ast.get_docstring(node) is not None :]
    return ast.dump(tree), frozenset(imported & SOURCES.keys())


def digest(modules: Iterable[str]) -> str:
    """Changes when the named modules, or any that they import, would compute something else."""
    found: dict[str, str] = {}
    waiting = set(modules)
    while waiting:
        module = waiting.pop()
        found[module], imported = _analyse(SOURCES[module])
        waiting |= imported - found.keys()
    return hashlib.sha256(repr(sorted(found.items())).encode()).hexdigest()

"""A hash of the code that a result depends on: some modules, and all that they import."""

import ast
import hashlib
from collections.abc import Iterable
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

PACKAGE = Path(__file__).parents[1]


def _find_modules() -> dict[str, Path]:
    """The file of each of oodlib's modules, by the module's name."""
    files = {}
    for file in PACKAGE.rglob("*.py"):
        parts = file.relative_to(PACKAGE.parent).with_suffix("").parts
        if "_book" not in parts:
            files[".".join(parts).removesuffix(".__init__")] = file
    return files


FILES = _find_modules()
# Read on import, so that they are the sources of the code that is running.
SOURCES = {module: file.read_bytes() for module, file in FILES.items()}


@cache
def imports(module: str) -> frozenset[str]:
    """The modules of oodlib that `module` imports, anywhere in its source."""
    is_package = FILES[module].name == "__init__.py"
    package = module if is_package else module.rpartition(".")[0]
    imported: set[str] = set()
    for node in ast.walk(ast.parse(SOURCES[module])):
        if isinstance(node, ast.Import):
            imported.update(alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            origin = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                submodule = f"{origin}.{alias.name}"
                imported.add(submodule if submodule in FILES else origin)
    return frozenset(imported & FILES.keys())


def with_imports(modules: Iterable[str]) -> list[str]:
    """These modules, and all that they import, directly or not."""
    reached: set[str] = set()
    waiting = set(modules)
    while waiting:
        module = waiting.pop()
        reached.add(module)
        waiting |= imports(module) - reached
    return sorted(reached)


@cache
def _without_prose(source: bytes) -> str:
    """The code with no comments or docstrings, as those change no result."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        can_have_one = isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef)
        if can_have_one and ast.get_docstring(node) is not None:  # type: ignore[arg-type]
            del node.body[0]  # type: ignore[attr-defined]
    return ast.unparse(tree)


def digest(modules: Iterable[str]) -> str:
    """A hash that changes when the code of these modules, or of any that they import, does."""
    code = [(module, _without_prose(SOURCES[module])) for module in with_imports(modules)]
    return hashlib.sha256(repr(code).encode()).hexdigest()


def edited(modules: Iterable[str]) -> list[str]:
    """Those of these modules and their imports whose code has changed since oodlib was imported."""
    changed = []
    for module in with_imports(modules):
        try:
            now = _without_prose(FILES[module].read_bytes())
        except (OSError, SyntaxError):
            now = None
        if now != _without_prose(SOURCES[module]):
            changed.append(module)
    return changed

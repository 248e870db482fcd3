"""The user's own modules, which may be edited between one run and the next."""

import hashlib
import importlib
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

PACKAGE = Path(__file__).parents[1]
INSTALLED = {"site-packages", "dist-packages"}
SCRIPT = ("__main__", "__mp_main__")  # the running program, and multiprocessing's name for it


def digest(files: Iterable[Path]) -> str:
    """A hash of the contents of those files that exist."""
    contents = [file.read_bytes() for file in sorted(files) if file.is_file()]
    return hashlib.sha256(b"\0".join(contents)).hexdigest()[:16]


#: A hash of oodlib's code, as it was when this process imported it.
LIBRARY_DIGEST = digest(PACKAGE.rglob("*.py"))


def _files() -> dict[str, Path]:
    """The file of each imported module that is not Python's, oodlib's or an installed package's."""
    files = {}
    for name, module in list(sys.modules.items()):
        if name.partition(".")[0] in (*sys.stdlib_module_names, "oodlib", *SCRIPT):
            continue
        file = Path(getattr(module, "__dict__", {}).get("__file__") or "")
        is_installed = INSTALLED.intersection(file.parts) or file.is_relative_to(sys.base_prefix)
        if file.is_absolute() and not is_installed:
            files[name] = file
    return files


def imported() -> dict[str, str]:
    """A hash of each of the user's modules that has been imported, by its path from here."""
    here = Path.cwd()
    paths = [
        file.relative_to(here) if file.is_relative_to(here) else file for file in _files().values()
    ]
    return {path.as_posix(): digest([path]) for path in paths}


def is_unchanged(hashes: Mapping[str, str]) -> bool:
    """Whether the modules that `imported` once listed are still as they were."""
    return all(digest([Path(path)]) == expected for path, expected in hashes.items())


@contextmanager
def importable() -> Iterator[None]:
    """Let the block import from this folder, as a notebook can."""
    here = str(Path.cwd())
    sys.path.insert(0, here)
    importlib.invalidate_caches()  # a module may have been written a moment ago
    try:
        yield
    finally:
        sys.path.remove(here)


@contextmanager
def forgotten_afterwards() -> Iterator[None]:
    """Forget what the block imports from this folder, so that the next import sees any edit."""
    here = Path.cwd()
    before = set(sys.modules)
    try:
        yield
    finally:
        new = {name: file for name, file in _files().items() if name not in before}
        packages = {name.partition(".")[0] for name in new if new[name].is_relative_to(here)}
        for name in sys.modules.keys() - before:
            if name.partition(".")[0] in packages:
                del sys.modules[name]

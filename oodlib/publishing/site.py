"""Putting a finished site in its place.

A manifest in the folder lists the book's files. Its stamp is a hash of what they were built from.
"""

import json
import shutil
from contextlib import suppress
from pathlib import Path

from oodlib.system import filesystem

MANIFEST = ".oodlib-book.json"


def _manifest(out: Path) -> dict:
    with suppress(OSError, ValueError):
        return json.loads((out / MANIFEST).read_bytes())
    return {"stamp": None, "files": []}


def check(out: Path) -> None:
    """Refuse a folder that holds something other than an earlier book."""
    filesystem.check_writable(out)
    occupied = out.exists() and any(not path.name.startswith(".") for path in out.iterdir())
    if occupied and not (out / MANIFEST).exists():
        raise ValueError(f"{out} has files in it, and is not a book. Choose another --out.")


def is_current(out: Path, stamp: str) -> bool:
    """Whether `out` holds the whole of the book with this stamp."""
    manifest = _manifest(out)
    return manifest["stamp"] == stamp and all((out / name).exists() for name in manifest["files"])


def publish(pages: Path, out: Path, stamp: str) -> None:
    """Replace the earlier book's files with those in `pages`. Any others in `out` are kept."""
    files = {file.relative_to(pages).as_posix() for file in pages.rglob("*") if file.is_file()}
    earlier = set(_manifest(out)["files"])

    def record(stamp: str | None, names: set[str]) -> None:
        with filesystem.atomically(out / MANIFEST) as scratch:
            scratch.write_text(json.dumps({"stamp": stamp, "files": sorted(names)}), "utf-8")

    record(None, earlier | files)  # so that the next build finishes an interrupted one
    shutil.copytree(pages, out, dirs_exist_ok=True)
    for name in earlier - files:
        if (out / name).resolve().is_relative_to(out.resolve()):
            (out / name).unlink(missing_ok=True)
    record(stamp, files)

"""Where files go, and how to write one without ever leaving half of it."""

import errno
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, count
from pathlib import Path

from filelock import FileLock


def cache_folder() -> Path:
    """``OODLIB_CACHE``, or else the user's cache folder."""
    folder = os.environ.get("OODLIB_CACHE")
    if folder:
        return Path(folder).expanduser()
    try:
        import platformdirs
    except ImportError:  # a bare GPU box; this is the folder that platformdirs gives on Linux
        return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "oodlib")
    return platformdirs.user_cache_path("oodlib")


def book_folder() -> Path:
    """The book's own sources: inside the package when installed, beside it in a checkout."""
    package = Path(__file__).parents[1]
    return package / "_book" if (package / "_book").is_dir() else package.parent


@contextmanager
def naming_a_full_disk(path: Path) -> Iterator[None]:
    """If the block runs out of space, say where. A failed write does not name its file."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        advice = "Free some space, or write somewhere else"
        if path.is_relative_to(cache_folder()):
            advice = "Free some space, or set OODLIB_CACHE to a folder on another disk"
        cause = os.strerror(error.errno)
        raise OSError(error.errno, f"Cannot write {path}: {cause}. {advice}.") from error


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Yield a scratch file that replaces `path` if the block finishes, and vanishes if not."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with naming_a_full_disk(path):
            yield scratch
            os.replace(scratch, path)
    finally:
        scratch.unlink(missing_ok=True)


def check_writable(folder: Path) -> None:
    """Refuse a folder that cannot be made or written in. Call it before a long computation."""
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not existing.is_dir():
        raise ValueError(f"Cannot write in {folder}: {existing} is a file, not a folder.")
    try:
        probe = existing / f".{uuid.uuid4().hex}.partial"
        probe.touch()
        probe.unlink()
    except OSError as error:
        raise ValueError(f"Cannot write in {folder}: {error.strerror}.") from error


def readers_folder() -> Path:
    """Where the reader works: here or, from inside ``notebooks``, beside that."""
    here = Path.cwd()
    return here.parent if here.name == "notebooks" else here


def runs_folder() -> Path:
    """Where a notebook's tables go: ``OODLIB_RUNS``, or else the reader's ``runs``."""
    return Path(os.environ.get("OODLIB_RUNS") or readers_folder() / "runs")


def locked(folder: Path) -> FileLock:
    """Make a folder, and keep other runs from choosing names in it until the block ends."""
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / ".lock")


def unused(folder: Path, stem: str, suffix: str = "") -> Path:
    """STEM in `folder`, or else STEM-2 and so on: the first with which no file's name starts."""
    taken = {file.name.partition(".")[0] for file in folder.iterdir()}
    names = chain([stem], (f"{stem}-{number}" for number in count(2)))
    return folder / f"{next(name for name in names if name not in taken)}{suffix}"

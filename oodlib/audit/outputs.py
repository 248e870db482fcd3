"""Where a command writes: no two commands at once, and never over an earlier result."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from oodlib.system import filesystem


@contextmanager
def reserved(path: Path, mark: str) -> Iterator[None]:
    """Keep the file `path` for this command until the block ends.

    It is refused if another command has it, or if it is not one of our results, which have the text
    `mark` near their start.
    """
    filesystem.check_writable(path.parent)
    if path.exists():
        with path.open("rb") as file:
            start = file.read(1000)
        if start and mark.encode() not in start:
            raise ValueError(f"{path} exists, and is no earlier result. Choose another --out.")
    try:
        lock = FileLock(path.with_name(f".{path.name}.lock")).acquire(blocking=False)
    except Timeout:
        raise ValueError(f"Another command is writing {path}. Choose another --out.") from None
    with lock:
        yield


def set_aside(*paths: Path) -> None:
    """Move those of the files that exist into a new subfolder: earlier-1, earlier-2 and so on."""
    subfolders = (paths[0].with_name(f"earlier-{number}") for number in count(1))
    subfolder = next(folder for folder in subfolders if not folder.exists())
    for path in filter(Path.exists, paths):
        subfolder.mkdir(exist_ok=True)
        path.rename(subfolder / path.name)

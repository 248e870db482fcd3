"""Checking that a downloaded file is the one that we expect, and unpacking it safely."""

import shutil
import tarfile
import warnings
import zipfile
from pathlib import Path
from typing import IO

from oodlib.data.listing import reading
from oodlib.data.sources import File

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".zip")


def is_archive(file: File) -> bool:
    """Whether `file` has to be unpacked."""
    return file.name.endswith(SUFFIXES)


def is_genuine(file: File, path: Path) -> bool:
    """Whether what is at `path` is `file`."""
    import pooch

    algorithm, _, expected = file.checksum.partition(":")
    if pooch.file_hash(str(path), algorithm) == expected:
        return True
    if file.clips and _count_clips(path) == file.clips:
        message = f"{file.name} has a new checksum, but still holds {file.clips:,} clips: using it."
        warnings.warn(message, stacklevel=2)
        return True
    return False


def _count_clips(path: Path) -> int:
    if not zipfile.is_zipfile(path):
        return 0
    with reading(path), zipfile.ZipFile(path) as zipped:
        return sum(name.endswith(".wav") for name in zipped.namelist())


def unpack(archive: Path, folder: Path) -> None:
    """Unpack regular files only, and none outside `folder`."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(folder)  # it makes no links, and drops ".." and drives from names
        return
    with tarfile.open(archive) as tar:
        for member in tar:
            content = tar.extractfile(member) if member.isfile() else None
            if content:
                _write_inside(folder, member.name, content)


def _write_inside(folder: Path, name: str, content: IO[bytes]) -> None:
    target = (folder / name).resolve()
    if not target.is_relative_to(folder.resolve()):
        raise ValueError(f"{name} would be unpacked outside its folder.")
    target.parent.mkdir(parents=True, exist_ok=True)
    with target.open("wb") as output:
        shutil.copyfileobj(content, output)

"""Checking that a downloaded file is the one that we expect, and unpacking it safely."""

import hashlib
import shutil
import tarfile
import warnings
import zipfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import IO

from oodlib.data.formats.listing import reading
from oodlib.data.named.sources import File

SUFFIXES = (".tar", ".tar.gz", ".tgz", ".zip")


def is_archive(file: File) -> bool:
    """Whether `file` has to be unpacked."""
    return file.name.endswith(SUFFIXES)


def is_genuine(file: File, path: Path) -> bool:
    """Whether what is at `path` is `file`."""
    if file.members:
        return zipfile.is_zipfile(path) and content_checksum(path, file.members) == file.checksum
    algorithm, _, expected = file.checksum.partition(":")
    with path.open("rb") as content:
        if hashlib.file_digest(content, algorithm).hexdigest() == expected:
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


def content_checksum(archive: Path, patterns: Sequence[str]) -> str:
    """A hash of the files in a repository's zip that match `patterns`, however they were packed.

    It is the SHA-256 of what ``sha256sum`` prints for these files, in the order of their paths.
    """
    digests = []
    with reading(archive):
        for name, content in _repository_files(archive, patterns):
            digests.append((name, hashlib.sha256(content.read()).hexdigest()))
    lines = [f"{digest}  {name}\n" for name, digest in sorted(digests)]
    return "sha256:" + hashlib.sha256("".join(lines).encode()).hexdigest()


def _repository_files(archive: Path, patterns: Sequence[str]) -> Iterator[tuple[str, IO[bytes]]]:
    """Each matching file's path in the repository, and its content."""
    with zipfile.ZipFile(archive) as zipped:
        for member in zipped.infolist():
            # The top folder is named after the repository, which its owner may rename.
            _, _, name = member.filename.partition("/")
            if not member.is_dir() and any(fnmatchcase(name, pattern) for pattern in patterns):
                with zipped.open(member) as content:
                    yield name, content


def unpack(file: File, path: Path, folder: Path) -> None:
    """Put what `file`, which is at `path`, holds into `folder`: no links, and nothing outside it.

    The `members` of a repository go into a subfolder that is named like the zip.
    """
    folder.mkdir(parents=True, exist_ok=True)
    if not is_archive(file):
        shutil.copyfile(path, folder / file.name)
    elif file.members:
        for name, content in _repository_files(path, file.members):
            _write_inside(folder / path.stem, name, content)
    elif path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped:
            zipped.extractall(folder)  # it makes no links, and drops ".." and drives from names
    else:
        _unpack_tar(path, folder)


def _unpack_tar(archive: Path, folder: Path) -> None:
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

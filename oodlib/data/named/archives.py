"""Checking that a downloaded file is the one that we expect, and unpacking it safely."""

import hashlib
import shutil
import tarfile
import zipfile
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from oodlib.data.named.sources import File


def is_genuine(file: File, path: Path) -> bool:
    """Whether what is at `path` is `file`."""
    algorithm, _, expected = file.checksum.partition(":")
    if not file.members:
        with path.open("rb") as content:
            return hashlib.file_digest(content, algorithm).hexdigest() == expected
    try:
        return content_checksum(path, file.members) == expected
    except Exception:  # zipfile raises errors of every kind on damaged input
        return False


def content_checksum(archive: Path, patterns: Sequence[str]) -> str:
    """A hash of the files in a repository's zip that match `patterns`, however they were packed.

    It is the SHA-256 of what ``sha256sum`` prints for these files, in the order of their paths.
    """
    with zipfile.ZipFile(archive) as zipped:
        lines = [
            f"{hashlib.sha256(zipped.read(member)).hexdigest()}  {name}\n"
            for name, member in _members(zipped, patterns)
        ]
    return hashlib.sha256("".join(lines).encode()).hexdigest()


def unpack(file: File, path: Path, folder: Path) -> None:
    """Put what `file`, which is genuine and is at `path`, holds into `folder`.

    The `members` of a repository go into a subfolder that is named like the zip.
    """
    if not file.is_archive:
        shutil.copy(path, folder)
    elif file.members:
        with zipfile.ZipFile(path) as zipped:
            for name, member in _members(zipped, file.members):
                member.filename = name
                zipped.extract(member, folder / path.stem)
    elif path.suffix == ".zip":
        shutil.unpack_archive(path, folder)
    else:
        with tarfile.open(path) as tar:
            # It refuses links and paths that lead outside. Python has had it since 3.11.4.
            tar.extraction_filter = getattr(tarfile, "data_filter", None)
            tar.extractall(folder)


def _members(
    zipped: zipfile.ZipFile, patterns: Sequence[str]
) -> Iterator[tuple[str, zipfile.ZipInfo]]:
    """The matching files, by their paths below the top folder, which an owner may rename."""
    for path in sorted(zipped.namelist()):
        name = path.partition("/")[2]
        if not path.endswith("/") and any(fnmatchcase(name, pattern) for pattern in patterns):
            yield name, zipped.getinfo(path)

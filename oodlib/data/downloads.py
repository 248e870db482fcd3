"""The data folder: finding a named set in it, and downloading one into it."""

import os
import shutil
import sys
import tarfile
import warnings
import zipfile
from pathlib import Path

from oodlib import _files
from oodlib.data import arrays, folders, layouts
from oodlib.data.layouts import UNPACKED
from oodlib.data.listing import Parts, reading
from oodlib.data.sources import DOWNLOADS, File

ARCHIVES = (".tar", ".tar.gz", ".tgz", ".zip")
TIMEOUT = 60  # seconds of silence from a server


def data_folder() -> Path:
    """Where named sets live: ``OODLIB_DATA``, or else ``data`` in the cache folder."""
    if not (named := os.environ.get("OODLIB_DATA")):
        return _files.cache_folder() / "data"
    folder = Path(named).expanduser()
    if not folder.is_dir():
        raise ValueError(f"The data folder {named} (from --data or OODLIB_DATA) does not exist.")
    return folder


def locate(name: str) -> tuple[Path, Parts | None] | None:
    """The folder that holds a set, with its splits if its layout is official. None if absent."""
    own = data_folder() / name
    if found := layouts.find(name, own):
        return found
    if own.is_dir() and any(folders.files(own, folders.SUFFIXES | arrays.SUFFIXES | {".parquet"})):
        return own, None
    return layouts.find(name, own.parent)


def on_first_use(name: str) -> bool:
    """Whether loading a missing set downloads it. It never does into a folder that a user names."""
    wanted = name in DOWNLOADS and DOWNLOADS[name].on_first_use
    return wanted and not os.environ.get("OODLIB_DATA")


def advice(name: str) -> str:
    """How to get a missing set."""
    own = data_folder() / name
    if name not in DOWNLOADS:
        return f"It has no download. Put it in {own}, as Parquet files or as class folders."
    download = DOWNLOADS[name]
    fetching = f"Run `oodlib data fetch {name}` ({download.size}), or put a copy in {own}."
    return download.by_hand.format(folder=own) or fetching


def fetch(name: str) -> Path:
    """Download, check and unpack a set unless it is present, and return its folder.

    The work is done in a hidden folder, under a lock, and only whole files and a whole unpacked
    set are moved out of it. So a failure leaves nothing half-written, and a second process waits.
    """
    from filelock import FileLock

    if found := locate(name):
        return found[0]
    own = data_folder() / name
    files = DOWNLOADS[name].files if name in DOWNLOADS else ()
    if not files or not all(file.url or _at_hand(file, own) for file in files):
        raise ValueError(f"{name} cannot be downloaded automatically. {advice(name)}")
    _files.check_writable(own)
    own.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(own.with_name(f".{name}.lock")):
        if not locate(name):
            size, licence = DOWNLOADS[name].size, DOWNLOADS[name].licence
            print(f"Fetching {name} ({size}) into {own}. Licence: {licence}.", file=sys.stderr)
            scratch = own.with_name(f".{name}.partial")
            shutil.rmtree(scratch, ignore_errors=True)  # from a process that was killed
            try:
                _install(files, own, scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    return (locate(name) or (own,))[0]


def _install(files: tuple[File, ...], own: Path, scratch: Path) -> None:
    paths, downloaded = [], []
    for file in files:
        if path := _at_hand(file, own):
            if not _genuine(file, path):
                raise ValueError(
                    f"{path} does not have the checksum {file.checksum}. Delete it and fetch it "
                    "again, or, if you trust it, unpack it there yourself."
                )
        else:
            downloaded.append(path := _download(file, own, scratch))
        paths.append(path)
    if archives := [path for path in paths if path.name.endswith(ARCHIVES)]:
        for archive in archives:
            print(f"Unpacking {archive.name}", file=sys.stderr)
            with reading(archive):
                _unpack(archive, scratch / UNPACKED)
        if not layouts.find(own.name, scratch):
            raise ValueError(f"{archives[0]} does not hold {own.name} in the layout we expect.")
        own.mkdir(exist_ok=True)
        shutil.rmtree(own / UNPACKED, ignore_errors=True)  # what is left of an earlier fetch
        os.replace(scratch / UNPACKED, own / UNPACKED)
        for archive in downloaded:
            archive.unlink()


def _at_hand(file: File, own: Path) -> Path | None:
    """A copy that the user saved, or that an interrupted fetch had already finished."""
    places = (own, own.parent) if file.name.endswith(ARCHIVES) else (own,)
    return next((place / file.name for place in places if (place / file.name).is_file()), None)


def _genuine(file: File, path: Path) -> bool:
    import pooch

    algorithm, _, expected = file.checksum.partition(":")
    if pooch.file_hash(str(path), algorithm) == expected:
        return True
    if file.clips and zipfile.is_zipfile(path):
        with reading(path), zipfile.ZipFile(path) as zipped:
            clips = sum(name.endswith(".wav") for name in zipped.namelist())
        if clips == file.clips:
            message = f"{file.name} has a new checksum, but still holds {clips:,} clips: using it."
            warnings.warn(message, stacklevel=2)
            return True
    return False


def _download(file: File, own: Path, scratch: Path) -> Path:
    import pooch

    scratch.mkdir(exist_ok=True)
    download = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 16, timeout=TIMEOUT)
    try:
        download(file.url, str(scratch / file.name), None)
        if not _genuine(file, scratch / file.name):
            raise ValueError("what arrived has the wrong checksum")
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Could not download {file.name} ({error}). Try again, or get it from {file.url} "
            f"yourself, save it as {own / file.name} and run `oodlib data fetch {own.name}`."
        ) from error
    own.mkdir(exist_ok=True)
    return (scratch / file.name).replace(own / file.name)


def _unpack(archive: Path, folder: Path) -> None:
    """Unpack regular files only, and none outside `folder`."""
    if archive.suffix == ".zip":
        with zipfile.ZipFile(archive) as zipped:
            zipped.extractall(folder)  # it makes no links, and drops ".." and drives from names
        return
    folder = folder.resolve()
    with tarfile.open(archive) as tar:
        for member in tar:
            if member.isfile() and (content := tar.extractfile(member)):
                target = (folder / member.name).resolve()
                if not target.is_relative_to(folder):
                    raise ValueError(f"{member.name} would be unpacked outside its folder.")
                target.parent.mkdir(parents=True, exist_ok=True)
                with target.open("wb") as output:
                    shutil.copyfileobj(content, output)

"""The data folder: finding a named set in it, and downloading one into it."""

import os
import shutil
from functools import partial
from pathlib import Path

from oodlib.data.formats import arrays, folders
from oodlib.data.formats.listing import reading
from oodlib.data.named import archives, catalogue, layouts, transfer
from oodlib.data.named.layouts import UNPACKED, Copy
from oodlib.data.named.sources import DOWNLOADS, File
from oodlib.system import filesystem

DATA_SUFFIXES = folders.SUFFIXES | arrays.SUFFIXES | {".parquet"}


def data_folder() -> Path:
    """Where named sets live: ``OODLIB_DATA``, or else ``data`` in the cache folder."""
    named = os.environ.get("OODLIB_DATA")
    if not named:
        return filesystem.cache_folder() / "data"
    folder = Path(named).expanduser()
    if not folder.is_dir():
        raise ValueError(f"The data folder {named} (from --data or OODLIB_DATA) does not exist.")
    return folder


def locate(name: str) -> Copy | None:
    """The copy of a set in the data folder, or None if it is absent."""
    folder = data_folder() / name
    # In this order: if another process moves the set in meanwhile, its files are not taken for
    # a plain folder.
    has_files = folder.is_dir() and any(folders.files(folder, DATA_SUFFIXES))
    official = layouts.find(name, folder)
    if official:
        return official
    if has_files:
        return Copy(folder, name)
    return layouts.find(name, folder.parent)


def on_first_use(name: str) -> bool:
    """Whether loading a missing set downloads it. It never does into a folder that a user names."""
    allowed = name in DOWNLOADS and DOWNLOADS[name].on_first_use
    return allowed and not os.environ.get("OODLIB_DATA")


def advice(name: str) -> str:
    """How to get a missing set."""
    folder = data_folder() / name
    if name not in DOWNLOADS:
        return f"It has no download. Put it in {folder}, as Parquet files or as class folders."
    download = DOWNLOADS[name]
    if download.by_hand:
        return download.by_hand.format(folder=folder)
    return f"Run `oodlib data fetch {name}` ({download.size}), or put a copy in {folder}."


def fetch(name: str) -> Path:
    """Download, check and unpack a set unless it is present, and return its folder.

    Files and the unpacked set have hidden names until they are whole. So a failure leaves nothing
    that could be taken for the set, and the next fetch goes on from it. A second process waits.
    """
    copy = locate(name)
    if copy:
        return copy.root
    folder = data_folder() / name
    files = DOWNLOADS[name].files if name in DOWNLOADS else ()
    if not files or not all(file.url or _at_hand(file, folder) for file in files):
        raise ValueError(f"{name} cannot be downloaded automatically. {advice(name)}")

    filesystem.check_writable(folder)
    with transfer.locked(folder):
        if not locate(name):
            _announce(name, folder)
            scratch = folder.with_name(f".{name}.partial")
            shutil.rmtree(scratch, ignore_errors=True)  # from a process that was killed
            try:
                _install(files, folder, scratch)
            finally:
                shutil.rmtree(scratch, ignore_errors=True)
    copy = locate(name)
    return copy.root if copy else folder


def _announce(name: str, folder: Path) -> None:
    download = DOWNLOADS[name]
    credit = catalogue.entry(name).credit
    transfer.say(f"Fetching {name} ({download.size}) into {folder}.")
    transfer.say(f"Credit: {credit or 'unknown'}. Licence: {download.licence}.")


def _install(files: tuple[File, ...], folder: Path, scratch: Path) -> None:
    """Get every file into the set's `folder`, and unpack those that are archives."""
    paths = {}
    downloaded = []
    for file in files:
        path = _at_hand(file, folder)
        if path is None:
            path = _download(file, folder)
            downloaded.append(path)
        elif not archives.is_genuine(file, path):
            raise ValueError(
                f"{path} does not have the checksum {file.checksum}. Delete it and fetch it "
                "again, or, if you trust it, unpack it there yourself."
            )
        paths[file] = path

    if any(archives.is_archive(file) for file in files):
        _unpack(paths, folder, scratch)
        for path in downloaded:
            path.unlink()


def _unpack(paths: dict[File, Path], folder: Path, scratch: Path) -> None:
    """Put the set together in `scratch`, and move it into its `folder` once it is whole."""
    for file, path in paths.items():
        transfer.say(f"Unpacking {file.name}")
        with reading(path):
            archives.unpack(file, path, scratch / UNPACKED)
    if not layouts.find(folder.name, scratch):
        first = next(path for file, path in paths.items() if archives.is_archive(file))
        raise ValueError(f"{first} does not hold {folder.name} in the layout we expect.")
    folder.mkdir(exist_ok=True)
    shutil.rmtree(folder / UNPACKED, ignore_errors=True)  # what is left of an earlier fetch
    os.replace(scratch / UNPACKED, folder / UNPACKED)


def _at_hand(file: File, folder: Path) -> Path | None:
    """A copy that the user saved, or that an interrupted fetch had already finished."""
    places = (folder, folder.parent) if archives.is_archive(file) else (folder,)
    for place in places:
        if (place / file.name).is_file():
            return place / file.name
    return None


def _download(file: File, folder: Path) -> Path:
    """Download a file into the set's `folder`."""
    path = folder / file.name
    urls = (file.url, *file.mirrors)
    try:
        transfer.download(urls, path, partial(archives.is_genuine, file))
    except (OSError, ValueError) as error:
        raise ValueError(
            f"Could not download {file.name} ({error}). Try again, or get it yourself from "
            f"{' or '.join(urls)}, save it as {path} and run `oodlib data fetch {folder.name}`."
        ) from error
    return path

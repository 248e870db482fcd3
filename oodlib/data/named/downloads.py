"""The data folder: finding a named set in it, and downloading one into it."""

import os
import shutil
from collections.abc import Sequence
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
    plain = Copy(folder, name) if any(folders.files(folder, DATA_SUFFIXES)) else None
    return layouts.find(name, folder) or plain or layouts.find(name, folder.parent)


def on_first_use(name: str) -> bool:
    """Whether loading a missing set downloads it. It never does into a folder that a user names."""
    return name in DOWNLOADS and DOWNLOADS[name].on_first_use and not os.environ.get("OODLIB_DATA")


def require(name: str) -> Copy:
    """The copy of a set that is about to be loaded."""
    if on_first_use(name):
        fetch(name)
    if copy := locate(name):
        return copy
    raise ValueError(
        f"The data set {name} is not in {data_folder()}. {advice(name)} "
        "If you have it elsewhere, name that folder with --data or OODLIB_DATA."
    )


def advice(name: str) -> str:
    """How to get a missing set."""
    folder = data_folder() / name
    if name not in DOWNLOADS:
        return f"It has no download. Put it in {folder}, as Parquet files or as class folders."
    download = DOWNLOADS[name]
    usual = f"Run `oodlib data fetch {name}` ({download.size}), or put a copy in {folder}."
    return download.by_hand.format(folder=folder) or usual


def fetch(name: str) -> Path:
    """Download, check and unpack a set unless it is present, and return its folder.

    Files and the unpacked set have hidden names until they are whole. So a failure leaves nothing
    that could be taken for the set, and the next fetch goes on from it. A second process waits.
    """
    folder = data_folder() / name
    if not locate(name):
        files = DOWNLOADS[name].files if name in DOWNLOADS else ()
        if not files or not all(file.url or _saved(file, folder) for file in files):
            raise ValueError(f"{name} cannot be downloaded automatically. {advice(name)}")
        filesystem.check_writable(folder)
        download = DOWNLOADS[name]
        transfer.say(
            f"Fetching {name} ({download.size}) into {folder}.\n"
            f"Credit: {catalogue.entry(name).credit}. Licence: {download.licence}."
        )
        with transfer.locked(folder):
            if not locate(name):
                _install(files, folder)
    copy = locate(name)
    return copy.root if copy else folder


def _install(files: Sequence[File], folder: Path) -> None:
    """Get every file into the set's `folder`, and unpack the set if any is an archive."""
    downloaded = [_download(file, folder) for file in files if not _saved(file, folder)]
    if not any(file.is_archive for file in files):
        return
    scratch = folder / f".{UNPACKED}"
    for leftover in (scratch, folder / UNPACKED):
        shutil.rmtree(leftover, ignore_errors=True)
    scratch.mkdir(parents=True)
    for file in files:
        transfer.say(f"Unpacking {file.name}")
        path = _path(file, folder)
        with reading(path):
            archives.unpack(file, path, scratch)
    if not layouts.find(folder.name, scratch):
        raise ValueError(f"What is in {scratch} does not hold {folder.name} as we expect it.")
    scratch.replace(folder / UNPACKED)
    for path in downloaded:  # the user's own file is not ours to delete
        path.unlink()


def _path(file: File, folder: Path) -> Path:
    """Where a file belongs: in the set's `folder`, unless it is an archive that lies beside it."""
    beside = folder.parent / file.name
    return beside if file.is_archive and beside.is_file() else folder / file.name


def _saved(file: File, folder: Path) -> bool:
    """Whether the user saved a genuine copy, or an interrupted fetch had already finished one."""
    path = _path(file, folder)
    if path.is_file() and not archives.is_genuine(file, path):
        raise ValueError(
            f"{path} does not have the checksum {file.checksum}. Delete it and fetch it "
            "again, or, if you trust it, unpack it there yourself."
        )
    return path.is_file()


def _download(file: File, folder: Path) -> Path:
    path = folder / file.name
    urls = (file.url, *file.mirrors)
    try:
        transfer.download(urls, path, partial(archives.is_genuine, file))
    except (ImportError, OSError, ValueError) as error:
        raise ValueError(
            f"Could not download {file.name} ({error}). Try again, or get it yourself from "
            f"{' or '.join(urls)}, save it as {path} and run `oodlib data fetch {folder.name}`."
        ) from error
    return path

"""Where each set can be downloaded, how large it is, and on what terms: see ``datasets.toml``."""

from dataclasses import dataclass
from typing import Any

from oodlib.data.named import catalogue


@dataclass(frozen=True)
class File:
    """One file to fetch.

    Attributes:
        name: What it is saved as.
        checksum: "md5:..." or "sha256:...".
        url: Its address. Without one, the user has to fetch it.
        mirrors: Other addresses of the same file, in the order in which they are tried.
        clips: For a zip of sounds that GitHub may pack anew. If it has another checksum, it is
            accepted with a warning, provided that it holds this many WAV files.
        members: For a zip of a Git commit, which GitHub may pack differently from day to day:
            patterns for the files that we read. Only they are unpacked, and `checksum` is theirs.
    """

    name: str
    checksum: str
    url: str = ""
    mirrors: tuple[str, ...] = ()
    clips: int = 0
    members: tuple[str, ...] = ()


@dataclass(frozen=True)
class Download:
    """The files of one set.

    Attributes:
        megabytes: Their approximate size.
        licence: The terms as far as we know them; the set's own page has the last word.
        files: The one that marks the set as present (see `layouts`) comes last.
        on_first_use: Whether loading the set may start the download, or only `data fetch`.
        by_hand: What to do where we cannot download. ``{folder}`` is the set's own folder.
    """

    megabytes: int
    licence: str
    files: tuple[File, ...]
    on_first_use: bool = True
    by_hand: str = ""

    @property
    def size(self) -> str:
        """The size in words, such as "about 170 MB"."""
        if self.megabytes >= 1000:
            return f"about {self.megabytes / 1000:.1f} GB"
        return f"about {self.megabytes} MB"


def _file(table: dict[str, Any], shared: dict[str, Any]) -> File:
    """A file, with its own addresses, or else with those that its set's files share."""
    addresses = table if "url" in table else shared
    url = addresses.get("url", "").format(name=table["name"])
    mirrors = tuple(mirror.format(name=table["name"]) for mirror in addresses.get("mirrors", []))
    return File(url=url, mirrors=mirrors, **catalogue.fields_of(table, without=["url", "mirrors"]))


def _download(table: dict[str, Any]) -> Download:
    files = tuple(_file(file, table) for file in table.get("files", []))
    return Download(files=files, **catalogue.fields_of(table, without=["url", "mirrors", "files"]))


DOWNLOADS = {
    name: _download(table["download"])
    for name, table in catalogue.TABLES.items()
    if "download" in table
}

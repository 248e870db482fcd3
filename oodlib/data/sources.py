"""Where each set can be downloaded, how large it is, and on what terms: see ``datasets.toml``."""

from dataclasses import dataclass
from typing import Any

from oodlib.data import catalogue


@dataclass(frozen=True)
class File:
    """One file to fetch.

    Attributes:
        name: What it is saved as.
        checksum: "md5:..." or "sha256:...".
        url: Its address. Without one, the user has to fetch it.
        clips: For a zip of a Git branch, which changes with every commit. If it has another
            checksum, it is accepted with a warning, provided that it holds this many WAV files.
        members: For a zip of a Git commit, which GitHub may pack differently from day to day:
            patterns for the files that we read. Only they are unpacked, and `checksum` is theirs.
    """

    name: str
    checksum: str
    url: str = ""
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


def _download(table: dict[str, Any]) -> Download:
    files = []
    for file in table.get("files", []):
        url = file.get("url", table.get("url", "")).format(name=file["name"])
        files.append(File(url=url, **catalogue.fields_of(file, without=["url"])))
    return Download(files=tuple(files), **catalogue.fields_of(table, without=["url", "files"]))


DOWNLOADS = {
    name: _download(table["download"])
    for name, table in catalogue.TABLES.items()
    if "download" in table
}

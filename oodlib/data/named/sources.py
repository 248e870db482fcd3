"""Where each set can be downloaded, how large it is, and on what terms: see ``datasets.toml``."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from oodlib.data.named.catalogue import ENTRIES


@dataclass(frozen=True)
class File:
    """One file to fetch.

    Attributes:
        name: What it is saved as.
        checksum: "md5:..." or "sha256:...".
        url: Its address. Without one, the user has to fetch it.
        mirrors: Other addresses of the same file, in the order in which they are tried.
        members: For a zip of a Git commit, which GitHub may pack differently from day to day:
            patterns for the files that we read. Only they are unpacked, and `checksum` is theirs.
    """

    name: str
    checksum: str
    url: str = ""
    mirrors: Sequence[str] = ()
    members: Sequence[str] = ()

    @property
    def is_archive(self) -> bool:
        """Whether it has to be unpacked."""
        return self.name.endswith((".tar", ".tar.gz", ".tgz", ".zip"))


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
    files: Sequence[File]
    on_first_use: bool = True
    by_hand: str = ""

    @property
    def size(self) -> str:
        """The size in words, such as "about 170 MB"."""
        if self.megabytes >= 1000:
            return f"about {self.megabytes / 1000:.1f} GB"
        return f"about {self.megabytes} MB"


def _download(
    files: Sequence[dict[str, Any]] = (), url: str = "", mirrors: Sequence[str] = (), **others: Any
) -> Download:
    """A set's table. Its `url` and `mirrors` serve each file that has no address of its own."""
    found = []
    for table in files:
        shared = {"url": url.format(**table), "mirrors": [one.format(**table) for one in mirrors]}
        fields: dict[str, Any] = shared | table
        found.append(File(**fields))
    return Download(files=found, **others)


DOWNLOADS = {name: _download(**entry.download) for name, entry in ENTRIES.items() if entry.download}

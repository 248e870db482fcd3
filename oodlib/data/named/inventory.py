"""Which of the named data sets are present, and fetching the others."""

from collections.abc import Callable, Sequence
from pathlib import Path

from oodlib.arguments import validate
from oodlib.data.named import builtin, catalogue, downloads
from oodlib.data.named.sources import DOWNLOADS


def names() -> list[str]:
    """Every named set: those of the catalogue, and then the built-in ones."""
    return [*catalogue.ENTRIES, *builtin.SETS]


def rows() -> list[dict[str, str | None]]:
    """For each set: whether it is present, its size on disk and as a download, and who needs it."""
    return [_row(name) for name in names()]


def fetch(wanted: Sequence[str], *, say: Callable[[str], None]) -> None:
    """Download those of the `wanted` sets that are missing, and `say` where each one is."""
    validate.all_known("data set", wanted, names())  # before the first, slow download
    for name in wanted:
        if name in builtin.SETS:
            say(f"{name} is built in.")
        else:
            say(f"{name} is in {downloads.fetch(_files_of(name))}.")


def _files_of(name: str) -> str:
    """The set whose files hold this one: usually, itself."""
    return catalogue.entry(name).files_of or name


def _row(name: str) -> dict[str, str | None]:
    files_of = _files_of(name)
    copy = None if name in builtin.SETS else downloads.locate(files_of)
    return {
        "name": name,
        "status": "present" if copy else _status_without_files(files_of),
        "size": _size(copy.root) if copy else None,
        "download": DOWNLOADS[files_of].size if files_of in DOWNLOADS else None,
        "needed_by": _needed_by(name),
    }


def _status_without_files(name: str) -> str:
    if name in builtin.SETS:
        return "built in"
    if downloads.on_first_use(name):
        return "on first use"
    if name not in DOWNLOADS:
        return "missing"
    return "by hand" if DOWNLOADS[name].by_hand else "to fetch"


def _size(folder: Path) -> str | None:
    if folder == downloads.data_folder():  # a loose copy has no folder of its own to measure
        return None
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _needed_by(name: str) -> str:
    uses = []
    if name in builtin.SETS:
        uses.append("every profile" if name in builtin.NOISES else "the demo profile")
    elif catalogue.entry(name).needed_by:
        uses.append(catalogue.entry(name).needed_by)
    replaced = [other for other, entry in catalogue.ENTRIES.items() if name in entry.stand_ins]
    if replaced:
        uses.append(f"stand-in for {', '.join(replaced)}")
    return "; ".join(uses)

"""Which of the named data sets are present, and fetching the others."""

from collections.abc import Sequence

from oodlib.arguments import validate
from oodlib.data.named import builtin, catalogue, downloads
from oodlib.data.named.sources import DOWNLOADS

NAMES = (*catalogue.ENTRIES, *builtin.SETS)


def fetch(wanted: Sequence[str]) -> None:
    """Download those of the `wanted` sets that are missing, and print where each one is."""
    validate.all_known("data set", wanted, NAMES)  # before the first, slow download
    for name in wanted:
        if name in builtin.SETS:
            print(f"{name} is built in.")
        else:
            print(f"{name} is in {downloads.fetch(catalogue.files_of(name))}.")


def row(name: str) -> dict[str, str | None]:
    """Whether a set is present, its size on disk and as a download, and who needs it."""
    files_of = catalogue.files_of(name)
    copy = downloads.locate(files_of)
    download = DOWNLOADS.get(files_of)
    size = None
    if name in builtin.SETS:
        status = "built in"
    elif copy:
        status = "present"
        if copy.root != downloads.data_folder():  # a loose copy has no folder of its own to measure
            sizes = (file.stat().st_size for file in copy.root.rglob("*") if file.is_file())
            size = f"{sum(sizes) / 1e6:,.1f} MB"
    elif downloads.on_first_use(files_of):
        status = "on first use"
    elif download:
        status = "by hand" if download.by_hand else "to fetch"
    else:
        status = "missing"

    uses = ["the demo profile" if name in builtin.SETS else catalogue.entry(name).needed_by]
    if replaced := [other for other, entry in catalogue.ENTRIES.items() if name in entry.stand_ins]:
        uses.append(f"stand-in for {', '.join(replaced)}")
    return {
        "name": name,
        "status": status,
        "size": size,
        "download": download.size if download else None,
        "needed_by": "; ".join(filter(None, uses)),
    }

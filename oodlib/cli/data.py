"""``oodlib data``: see which data sets are present, and download the others."""

import argparse
from pathlib import Path

from oodlib import _checks
from oodlib.cli.output import print_table


def add_arguments(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)
    listing = actions.add_parser("list", help="what is present, its size, and what needs it")
    listing.add_argument("--json", action="store_true", help="print the table as JSON")
    fetching = actions.add_parser("fetch", help="download sets, check them and unpack them")
    fetching.add_argument("names", nargs="+", metavar="NAME", help="a name from `oodlib data list`")
    for action in (listing, fetching):
        action.add_argument("--data", metavar="DIR", help="the data folder (default: the cache)")


def run(arguments: argparse.Namespace) -> None:
    from oodlib.data import builtin, catalogue, downloads

    known = [*catalogue.ENTRIES, *builtin.SETS]
    if arguments.action == "list":
        print_table([_row(name) for name in known], as_json=arguments.json)
        return
    for name in arguments.names:  # a misspelt last name should not wait for the first download
        if name not in known:
            raise _checks.unknown("data set", name, known)
    for name in arguments.names:
        if name in builtin.SETS:
            print(f"{name} is built in.")
        else:
            print(f"{name} is in {downloads.fetch(catalogue.entry(name).files_of or name)}.")


def _row(name: str) -> dict[str, object]:
    from oodlib.data import builtin, catalogue, downloads
    from oodlib.data.sources import DOWNLOADS

    entry = catalogue.entry(name)
    files_of, needed_by = entry.files_of or name, entry.needed_by
    download, size = DOWNLOADS.get(files_of), None
    if name in builtin.SETS:
        status = "built in"
        needed_by = "every profile" if name in builtin.NOISES else "the demo profile"
    elif found := downloads.locate(files_of):
        status = "present"
        # A copy that lies loose in the data folder has no folder of its own to measure.
        size = None if found[0] == downloads.data_folder() else _size(found[0])
    elif downloads.on_first_use(files_of):
        status = "on first use"
    else:
        status = "missing" if download is None else "by hand" if download.by_hand else "to fetch"
    if replaced := [other for other, e in catalogue.ENTRIES.items() if name in e.stand_ins]:
        needed_by = "; ".join(filter(None, [needed_by, f"stand-in for {', '.join(replaced)}"]))
    return {
        "name": name,
        "status": status,
        "size": size,
        "download": download.size if download else None,
        "needed_by": needed_by,
    }


def _size(folder: Path) -> str:
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return f"{size / 1e9:.1f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"

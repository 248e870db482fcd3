"""``oodlib data``: see which data sets are present, and download the others."""

import argparse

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
    from oodlib.data.named import inventory

    if arguments.action == "list":
        print_table([inventory.row(name) for name in inventory.NAMES], as_json=arguments.json)
    else:
        inventory.fetch(arguments.names)

"""Copy the notebooks and the book's pages into a folder, to edit, build and publish from there."""

import argparse
from pathlib import Path

from oodlib.publishing import copying


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR")
    parser.add_argument(
        "--student", action="store_true", help="write only .ipynb notebooks, without the solutions"
    )
    parser.add_argument(
        "--repository", metavar="URL", help="what a student's notebook installs from (_config.yml)"
    )


def run(arguments: argparse.Namespace) -> None:
    folder = arguments.folder
    if arguments.repository and not arguments.student:
        raise ValueError("--repository goes with --student. For a book, give it to oodlib build.")
    if arguments.student:
        copying.hand_out(folder, repository=arguments.repository)
        print(f"Wrote the notebooks, without solutions, to {folder / 'notebooks'}")
    else:
        copying.copy_book(folder)
        print(f"Copied the book to {folder}. In that folder, edit notebooks/ and run: oodlib build")

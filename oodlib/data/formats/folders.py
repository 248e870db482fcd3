"""Folders of image or sound files: which are splits, and which are classes."""

import unicodedata
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path

from oodlib.data.formats import label_tables, sounds
from oodlib.data.formats.label_tables import MEDIA as SUFFIXES
from oodlib.data.formats.label_tables import Row
from oodlib.data.formats.listing import (
    Listing,
    Parts,
    class_key,
    group_id,
    left_out,
    some,
    split_named_in,
    without_split,
)
from oodlib.data.samples import Kind, Split

SYSTEM_NAMES = (".", "__MACOSX", "@eaDir", "$RECYCLE.BIN")
# Notes, tables and thumbnail caches: nobody takes these for samples.
SIDE_SUFFIXES = frozenset(
    {".aae", ".csv", ".db", ".ini", ".json", ".jsonl", ".md", ".ods", ".tsv", ".txt", ".xls"}
    | {".xlsx", ".xml", ".xmp", ".yaml", ".yml"}
)


def files(
    path: Path, suffixes: Collection[str] | None = SUFFIXES, above: tuple[Path, ...] = ()
) -> Iterator[Path]:
    """The files of the given types, or of any, at `path` or below it, without hidden ones.

    Their order is the same on every system. No link is followed back to a folder `above` it.
    """
    if not path.is_dir():
        if suffixes is None or path.suffix.lower() in suffixes:
            yield path
        return
    real = path.resolve()
    if any(folder.is_relative_to(real) for folder in above):
        return
    for entry in _entries(path):
        yield from files(entry, suffixes, (*above, real))


def subfolders(folder: Path) -> list[Path]:
    """The folders in `folder` that hold images or sounds."""
    return [entry for entry in _entries(folder) if entry.is_dir() and any(files(entry))]


def of_files(
    paths: Sequence[Path],
    labels: Sequence[str] = (),
    classes: Sequence[str] = (),
    groups: Sequence[int] = (),
) -> Listing:
    """The listing of files that are either all images or all sounds."""
    example_of = {
        "sounds" if path.suffix.lower() in sounds.SUFFIXES else "images": path for path in paths
    }
    if len(example_of) > 1:
        raise ValueError(f"One set mixes images and sounds: {some([*example_of.values()])}.")
    kind: Kind = "sounds" if "sounds" in example_of else "images"
    return Listing(kind, len(paths), paths, labels, classes, groups)


def parts(path: Path) -> Parts:
    """The splits of a folder or of one file, or nothing if it holds no images or sounds.

    A file's class and split come from a table of labels, or else from the folders that it is in.
    """
    if not any(files(path)):
        return {}
    if not path.is_dir():
        return {None: partial(of_files, [path])}
    known = SUFFIXES | SIDE_SUFFIXES
    others = [file for file in files(path, None) if file.suffix.lower() not in known]
    left_out(others, "we do not read their type")

    root = _unwrapped(path)
    folder_of = _split_folders(root) or {None: root}
    in_tables = _rows_in_tables(root, folder_of)
    tabled = {row.label for row in in_tables.values()} - {""}
    tabled_keys = set(map(class_key, tabled))
    rows_of: dict[Split | None, dict[Path, Row]] = defaultdict(dict)
    for split, folder in folder_of.items():
        for file in files(folder):
            row = in_tables.get(file, Row())
            name = class_folder(file, folder)
            # Beside a table, batch1/ is no class, but cat/ labels the cats that the table lacks.
            if not row.label and (not tabled or class_key(name) in tabled_keys):
                row = row._replace(label=name)
            rows_of[row.split or split][file] = row
    if len(rows_of) > 1:
        left_out(list(rows_of.pop(None, ())), "no table gives their split")

    training = rows_of.get("train") or next(iter(rows_of.values()))
    classes = sorted({row.label for row in training.values()} - {""})
    if tabled and all(map(str.isdecimal, classes)):
        classes.sort(key=int)  # as a model's outputs would be
    return {
        split: partial(_read, rows, classes, bool(tabled), split) for split, rows in rows_of.items()
    }


def class_folder(file: Path, folder: Path) -> str:
    """The name of the subfolder of `folder` that holds `file`, or "" if it lies loose."""
    below = file.parts[len(folder.parts) : -1]
    return unicodedata.normalize("NFC", below[0]) if below else ""


def _read(
    rows: dict[Path, Row], classes: list[str], by_table: bool, split: Split | None
) -> Listing:
    """One split. Either all of its files have labels, or none has."""
    unlabelled = [file for file in rows if not rows[file].label]
    if 0 < len(unlabelled) < len(rows):
        if by_table:
            left_out(unlabelled, "no table gives their label")
            rows = {file: row for file, row in rows.items() if row.label}
        elif split:
            raise ValueError(f"{unlabelled[0]} lies beside the class folders. Move it in, or out.")
    labels = [row.label for row in rows.values()]
    groups = []
    if any(row.group for row in rows.values()):
        groups = [group_id(class_key(row.group) or file.name) for file, row in rows.items()]
    return of_files(list(rows), labels if all(labels) else (), classes, groups)


def _rows_in_tables(root: Path, folder_of: dict[Split | None, Path]) -> dict[Path, Row]:
    """What the tables say of each file. train.csv describes any train/, or else the whole."""
    rows: dict[Path, Row] = {}
    for home in dict.fromkeys([root, *folder_of.values()]):
        for table in label_tables.find(home):
            folder = folder_of.get(split_named_in(table.stem), home) if home == root else home
            has_classes = len(subfolders(folder_of.get("train", folder))) > 1
            rows |= label_tables.read(table, list(files(folder)), folder, has_classes)
    return rows


def _entries(folder: Path) -> list[Path]:
    visible = [entry for entry in folder.iterdir() if not entry.name.startswith(SYSTEM_NAMES)]
    return sorted(visible, key=str)


def _split_folders(root: Path) -> dict[Split | None, Path]:
    """Folders like train/ and test/, or else a family like seg_train/ and seg_test/."""
    inside = subfolders(root)
    families = defaultdict(list)
    for folder in inside:
        if split_named_in(folder.name):
            families[without_split(folder.name)].append(folder)
    # A family of one, such as bullet_train/ or test_tube/, is a class.
    in_pairs = [folder for family in families.values() if len(family) > 1 for folder in family]
    found = families[""] or in_pairs
    # So is a train/ that holds only files, among bus/ and car/.
    if not found or (len(found) == 1 < len(inside) and not subfolders(found[0])):
        return {}

    folder_of: dict[Split | None, Path] = {}
    for folder in found:
        split = split_named_in(folder.name)
        if split in folder_of:
            raise ValueError(f"Both {folder_of[split]} and {folder} could be the {split} split.")
        folder_of[split] = _unwrapped(folder)
    left_out([folder for folder in inside if folder not in found], "they are no splits")
    return folder_of


def _unwrapped(folder: Path) -> Path:
    """The real top. Unpacking an archive often adds a folder, or repeats one, as train/train/."""
    inside = subfolders(folder)
    if (
        len(inside) != 1
        or label_tables.find(folder)
        or any(file.parent == folder for file in files(folder))
    ):
        return folder
    inner = _unwrapped(inside[0])
    is_repeated = inside[0].name == folder.resolve().name
    if is_repeated or _split_folders(inner) or label_tables.find(inner):
        return inner
    return folder

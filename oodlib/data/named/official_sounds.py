"""Readers for sound sets as their makers distribute them. File names say most of what we need."""

import math
from collections.abc import Iterator
from pathlib import Path

from oodlib.data.formats import folders, sounds
from oodlib.data.formats.listing import Listing, group_id, read_text, reading, table
from oodlib.data.named import catalogue
from oodlib.data.samples import Split

# All of Speech Commands would take 3.5 GB of memory.
MAX_COMMANDS = {"train": 12_000, "validation": 2_000, "test": 4_000}
COMMAND_LISTS = {"validation": "validation_list.txt", "test": "testing_list.txt"}
PIECE_SECONDS = 3


def urbansound8k(root: Path, split: Split) -> Listing:
    """``fold<n>/<recording>-<class>-<occurrence>-<slice>.wav``"""
    return _by_fold("urbansound8k", root, split, "fold{}/[!.]*.wav", recording=0, label=1)


def esc50(root: Path, split: Split) -> Listing:
    """``audio/<fold>-<recording>-<take>-<class>.wav``"""
    return _by_fold("esc50", root, split, "audio/{}-*.wav", recording=1, label=3)


def _by_fold(
    name: str, root: Path, split: Split, pattern: str, recording: int, label: int
) -> Listing:
    """The clips of a split's folds. Two fields of a name give its `recording` and its `label`."""
    entry = catalogue.entry(name)
    files = []
    for fold in entry.folds[split]:
        files += sorted(root.glob(pattern.format(fold)))
    labels = []
    groups = []
    for file in files:
        fields = file.stem.split("-")
        with reading(f"{file}, which is not named like the other clips of its set"):
            labels.append(entry.classes[int(fields[label])])
            groups.append(int(fields[recording]))
    return folders.of_files(files, labels, entry.classes, groups)


def speech_commands(root: Path, split: str) -> Listing:
    """``<word>/<speaker>_nohash_<n>.wav``, thinned evenly. A clip on no list is for training."""
    split_of = {}
    for listed_split, list_name in COMMAND_LISTS.items():
        for clip in read_text(root / list_name).split():
            split_of[root / clip] = listed_split

    clips = [file for file in folders.files(root) if "_nohash_" in file.name]
    files = [clip for clip in clips if split_of.get(clip, "train") == split]
    files = files[:: math.ceil(len(files) / MAX_COMMANDS[split]) or 1]
    labels = [file.parent.name for file in files]
    words = sorted({clip.parent.name for clip in clips})
    speakers = [group_id(file.name.partition("_")[0]) for file in files]
    return folders.of_files(files, labels, words, speakers)


def tut(root: Path, split: None) -> Listing:
    """``audio/<recording>_<start>_<end>.wav``, each cut into pieces of three seconds.

    A scene is the recording's folder in the sound-event editions, or else is in ``meta.txt``.
    """
    import soundfile

    listed = table(root / "meta.txt")
    piece_counts = {}
    labels = []
    groups = []
    for file in folders.files(root / "audio"):
        scene = folders.class_folder(file, root / "audio") or listed.get(f"audio/{file.name}")
        if not scene:
            raise ValueError(f"{root / 'meta.txt'} gives no scene for {file}.")
        with reading(file):
            count = piece_counts[file] = int(soundfile.info(file).duration // PIECE_SECONDS)
        labels += [scene] * count
        groups += [group_id(file.stem.partition("_")[0])] * count
    pieces = _pieces(piece_counts)
    return Listing("sounds", len(labels), pieces, labels, groups=groups)


def _pieces(piece_counts: dict[Path, int]) -> Iterator[sounds.Clip]:
    for file, count in piece_counts.items():
        with reading(file):
            wave, rate = sounds.read(file)
        length = PIECE_SECONDS * rate
        for piece in wave[: count * length].reshape(count, length):
            yield sounds.Clip(piece, rate)

"""Readers for sound sets as their makers distribute them. File names say most of what we need."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from oodlib.data.formats import folders, sounds
from oodlib.data.formats.listing import Listing, Parts, group_id, read_text, reading, table
from oodlib.data.named import catalogue
from oodlib.data.samples import Split

# All of Speech Commands would take 3.5 GB of memory.
MAX_COMMANDS: dict[Split, int] = {"train": 12_000, "validation": 2_000, "test": 4_000}
COMMAND_LISTS: dict[Split, str] = {"validation": "validation_list.txt", "test": "testing_list.txt"}
PIECE_SECONDS = 3


def _labelled_by_name(
    files: list[Path], root: Path, classes: tuple[str, ...], class_field: int, recording_field: int
) -> Listing:
    """Clips whose names have four fields, of which two give the class and the recording."""
    labels = []
    groups = []
    for file in files:
        fields = file.stem.split("-")
        is_numbered = len(fields) == 4 and fields[class_field].isdecimal()
        if not is_numbered or int(fields[class_field]) >= len(classes):
            raise ValueError(f"{file} is not named like the other clips of its set. Move it out.")
        labels.append(classes[int(fields[class_field])])
        groups.append(group_id(fields[recording_field]))
    return folders.of_files(files, root, labels, classes, groups)


def _by_fold(
    entry: catalogue.Entry, root: Path, pattern: str, read: Callable[..., Listing]
) -> Parts:
    """The splits of a set whose files match `pattern`, once a fold's number is put in it."""
    parts: Parts = {}
    for split, folds in entry.folds.items():
        files = []
        for fold in folds:
            files += sorted(root.glob(pattern.format(fold=fold)))
        if files:
            parts[split] = partial(read, files, root, entry.classes)
    return parts


def urbansound8k(root: Path) -> Parts:
    """``fold<n>/<recording>-<class>-<occurrence>-<slice>.wav``"""
    read = partial(_labelled_by_name, class_field=1, recording_field=0)
    return _by_fold(catalogue.ENTRIES["urbansound8k"], root, "fold{fold}/[!.]*.wav", read)


def esc50(root: Path) -> Parts:
    """``audio/<fold>-<recording>-<take>-<class>.wav``"""
    read = partial(_labelled_by_name, class_field=3, recording_field=1)
    return _by_fold(catalogue.ENTRIES["esc50"], root, "audio/{fold}-*.wav", read)


def _commands(root: Path, split: Split) -> Listing:
    """One split, thinned evenly to its limit. A clip that is on no list is for training."""
    split_of = {}
    for listed_split, list_name in COMMAND_LISTS.items():
        for clip in read_text(root / list_name).split():
            split_of[clip] = listed_split

    clips = [file for file in folders.files(root, {".wav"}) if "_nohash_" in file.name]
    files = [
        clip for clip in clips if split_of.get(f"{clip.parent.name}/{clip.name}", "train") == split
    ]
    stride = max(1, math.ceil(len(files) / MAX_COMMANDS[split]))
    files = files[::stride]

    labels = [file.parent.name for file in files]
    words = sorted({clip.parent.name for clip in clips})
    speakers = [group_id(file.name.partition("_")[0]) for file in files]
    return folders.of_files(files, root, labels, words, speakers)


def speech_commands(root: Path) -> Parts:
    """``<word>/<speaker>_nohash_<n>.wav``; the official lists keep each speaker in one split."""
    return {split: partial(_commands, root, split) for split in MAX_COMMANDS}


def _pieces(piece_counts: dict[Path, int]) -> Iterator[sounds.Clip]:
    """Each recording in mono, cut into its number of pieces."""
    import soundfile

    for file, count in piece_counts.items():
        with reading(file):
            channels, rate = soundfile.read(file, dtype="float32", always_2d=True)
        wave = channels[: count * PIECE_SECONDS * rate].mean(1)
        for piece in wave.reshape(count, -1):
            yield sounds.Clip(piece, rate)


def _scenes(root: Path, recordings: list[Path]) -> dict[Path, str]:
    """The scene of each recording: its folder in the sound-event editions, or else as listed."""
    in_folders = [file for file in recordings if file.parent != root / "audio"]
    if in_folders:
        return {file: file.parent.name for file in in_folders}
    return {root / name: scene for name, scene in table(root / "meta.txt").items()}


def _tut(root: Path) -> Listing:
    import soundfile

    recordings = list(folders.files(root / "audio", {".wav"}))
    scene_of = _scenes(root, recordings)
    piece_counts = {}
    labels = []
    groups = []
    for file in recordings:
        if file not in scene_of:
            raise ValueError(f"{root / 'meta.txt'} gives no scene for {file}.")
        with reading(file):
            count = int(soundfile.info(file).duration // PIECE_SECONDS)
        if count:
            piece_counts[file] = count
            labels += [scene_of[file]] * count
            groups += [group_id(file.stem.partition("_")[0])] * count
    classes = sorted(set(labels))
    return Listing("sounds", root, len(labels), _pieces(piece_counts), labels, classes, groups)


def tut(root: Path) -> Parts:
    """``audio/<recording>_<start>_<end>.wav``, each cut into pieces of three seconds."""
    return {None: partial(_tut, root)}

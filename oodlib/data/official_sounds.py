"""Readers for sound sets as their makers distribute them. File names say most of what we need."""

import math
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from oodlib.data import folders, sounds
from oodlib.data.listing import Listing, Parts, group_id, read_text, reading, table

URBAN_CLASSES = """air_conditioner car_horn children_playing dog_bark drilling engine_idling
    gun_shot jackhammer siren street_music"""
ESC_CLASSES = """dog rooster pig cow frog cat hen insects sheep crow rain sea_waves crackling_fire
    crickets chirping_birds water_drops wind pouring_water toilet_flush thunderstorm crying_baby
    sneezing clapping breathing coughing footsteps laughing brushing_teeth snoring
    drinking_sipping door_wood_knock mouse_click keyboard_typing door_wood_creaks can_opening
    washing_machine vacuum_cleaner clock_alarm clock_tick glass_breaking helicopter chainsaw siren
    car_horn engine train church_bells airplane fireworks hand_saw"""
MAX_COMMANDS = {"train": 12_000, "validation": 2_000, "test": 4_000}  # all would take 3.5 GB
PIECE_SECONDS = 3


def _by_name(files: list[Path], root: Path, classes: list[str], label: int, group: int) -> Listing:
    """Clips whose class and recording are the fields `label` and `group` of their names."""
    labels, groups = [], []
    for file in files:
        fields = file.stem.split("-")
        if len(fields) != 4 or not fields[label].isdecimal() or int(fields[label]) >= len(classes):
            raise ValueError(f"{file} is not named like the other clips of its set. Move it out.")
        labels.append(classes[int(fields[label])])
        groups.append(group_id(fields[group]))
    return folders.of_files(files, root, labels, classes, groups)


def _in_folds(root: Path, pattern: str, folds: Sequence[int]) -> list[Path]:
    return [file for fold in folds for file in sorted(root.glob(pattern.format(fold)))]


def urbansound8k(root: Path) -> Parts:
    """``fold<n>/<recording>-<class>-<occurrence>-<slice>.wav``"""
    folds = {"train": range(1, 9), "validation": [9], "test": [10]}
    files = {s: _in_folds(root, "fold{}/[!.]*.wav", own) for s, own in folds.items()}
    read = partial(_by_name, root=root, classes=URBAN_CLASSES.split(), label=1, group=0)
    return {split: partial(read, own) for split, own in files.items() if own}


def esc50(root: Path) -> Parts:
    """``audio/<fold>-<recording>-<take>-<class>.wav``"""
    folds = {"train": range(1, 5), "test": [5]}
    files = {s: _in_folds(root, "audio/{}-*.wav", own) for s, own in folds.items()}
    read = partial(_by_name, root=root, classes=ESC_CLASSES.split(), label=3, group=1)
    return {split: partial(read, own) for split, own in files.items() if own}


def _commands(root: Path, split: str) -> Listing:
    listed: dict[str, str] = {}
    for part, name in {"validation": "validation_list.txt", "test": "testing_list.txt"}.items():
        listed |= dict.fromkeys(read_text(root / name).split(), part)
    everything = [file for file in folders.files(root, {".wav"}) if "_nohash_" in file.name]
    files = [f for f in everything if listed.get(f"{f.parent.name}/{f.name}", "train") == split]
    files = files[:: math.ceil(len(files) / MAX_COMMANDS[split]) or 1]
    words = sorted({file.parent.name for file in everything})
    speakers = [group_id(file.name.partition("_")[0]) for file in files]
    return folders.of_files(files, root, [file.parent.name for file in files], words, speakers)


def speech_commands(root: Path) -> Parts:
    """``<word>/<speaker>_nohash_<n>.wav``; the official lists keep each speaker in one split."""
    return {split: partial(_commands, root, split) for split in MAX_COMMANDS}


def _pieces(counts: dict[Path, int]) -> Iterator[sounds.Clip]:
    import soundfile

    for file, count in counts.items():
        with reading(file):
            wave, rate = soundfile.read(file, dtype="float32", always_2d=True)
        for piece in wave[: count * PIECE_SECONDS * rate].mean(1).reshape(count, -1):
            yield sounds.Clip(piece, rate)


def _tut(root: Path) -> Listing:
    import soundfile

    recordings = list(folders.files(root / "audio", {".wav"}))
    # The sound-event editions have a folder for each scene; the others list the scenes.
    scenes = {file: file.parent.name for file in recordings if file.parent != root / "audio"}
    scenes = scenes or {root / name: scene for name, scene in table(root / "meta.txt").items()}
    counts = {}
    for file in recordings:
        if file not in scenes:
            raise ValueError(f"{root / 'meta.txt'} gives no scene for {file}.")
        with reading(file):
            if count := int(soundfile.info(file).duration // PIECE_SECONDS):
                counts[file] = count
    files = [file for file, count in counts.items() for _ in range(count)]
    labels = [scenes[file] for file in files]
    groups = [group_id(file.stem.partition("_")[0]) for file in files]
    return Listing("sounds", root, len(files), _pieces(counts), labels, sorted({*labels}), groups)


def tut(root: Path) -> Parts:
    """``audio/<recording>_<start>_<end>.wav``, each cut into pieces of three seconds."""
    return {None: partial(_tut, root)}

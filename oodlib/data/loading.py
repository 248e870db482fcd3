"""From a name or a path to `Samples`."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import islice, takewhile
from pathlib import Path
from typing import TypeVar

import numpy as np

from oodlib import _common
from oodlib.arguments import validate
from oodlib.data.formats import arrays, folders, label_tables, parquet, sounds
from oodlib.data.formats.images import RESIZES, Resize, middle, side_before_crop
from oodlib.data.formats.listing import Listing, Parts
from oodlib.data.formats.sounds import SoundFormat
from oodlib.data.named import builtin, catalogue, downloads, hub_sounds, layouts
from oodlib.data.named.downloads import data_folder
from oodlib.data.samples import Kind, Samples, Split

Source = str | Path
Choice = TypeVar("Choice", bound=Split | None)

FORMATS = "images, sounds, .parquet, .npy or .npz"


def is_named(source: Source) -> bool:
    """Whether `source` names one of our sets. A name wins over a folder: write ./name for that."""
    return isinstance(source, str) and (source in builtin.SETS or source in catalogue.ENTRIES)


def identity(source: Source) -> Source:
    """A value that is equal for two sources if they are the same files under different names."""
    if is_named(source):
        return catalogue.entry(str(source)).files_of or source
    return Path(source).expanduser().resolve()


def as_typed(source: str) -> str:
    """What a person who types `source` means: a folder here wins over our set of that name."""
    if is_named(source) and Path(source).is_dir() and Path.cwd() != data_folder().resolve():
        warnings.warn(f"Using the folder ./{source}, not our set of that name.", stacklevel=2)
        return f"./{source}"
    return source


def _path(source: Source) -> Path:
    if not isinstance(source, str | Path):
        raise ValueError(f"A data set is a name or a path; got {source!r:.60}.")
    path = Path(source).expanduser()
    if source and path.exists():
        return path
    looks_like_a_path = isinstance(source, Path) or path.name != source or path.suffix
    if looks_like_a_path:
        raise ValueError(f"The file or folder {source} does not exist.")
    raise validate.unknown("data set or folder", source, [*builtin.SETS, *catalogue.ENTRIES])


def available(source: Source) -> bool:
    """Whether a set is present, or would be downloaded on first use. Asking downloads nothing.

    A name that we do not know is an error, not a missing set.
    """
    if not is_named(source):
        return _path(source).exists()
    name = catalogue.entry(str(source)).files_of or str(source)
    return name in builtin.SETS or bool(downloads.locate(name)) or downloads.on_first_use(name)


def or_stand_in(source: str) -> str:
    """`source` if it is available, or else the name of its best stand-in that is."""
    for name in (source, *catalogue.entry(source).stand_ins):
        if available(name):
            return name
    return source


def known_as(source: Source) -> str:
    """The catalogue's name for a source, also for the path of an official copy; else ""."""
    if is_named(source):
        return str(source)
    path = _path(source)
    copy = _recognise(path)
    if copy:
        return copy.name
    return hub_sounds.recognise(path) or ""


def _recognise(path: Path) -> layouts.Copy | None:
    return layouts.recognise(path) if path.is_dir() else None


def _parquet_parts(path: Path, group_fields: int = 0) -> Parts:
    return hub_sounds.parts(path) or parquet.parts(path, group_fields)


def _file_parts(folder: Path) -> Parts:
    parts = label_tables.parts(folder) or folders.parts(folder)
    if parts:
        folders.warn_of_other_types(folder)
    return parts


def _parts_at(path: Path, group_fields: int = 0) -> Parts:
    """The splits of a file or folder in any of the general formats."""
    if path.is_dir():
        parts = _parquet_parts(path, group_fields) or _file_parts(path) or arrays.parts(path)
        if not parts:
            raise ValueError(f"There is no data in {path}: it has no {FORMATS} files.")
        return parts
    suffix = path.suffix.lower()
    if suffix == ".parquet":
        return _parquet_parts(path)
    if suffix in folders.SUFFIXES:
        return {None: partial(folders.of_files, [path], path)}
    parts = arrays.parts(path) if suffix in arrays.SUFFIXES else {}
    if not parts:
        raise ValueError(f"Cannot read {path}. Data must be {FORMATS} files, or a folder of them.")
    return parts


def _parts(source: Source) -> Parts:
    """The splits of any source that lies on disk, once it has been downloaded if need be."""
    if not is_named(source):
        path = _path(source)
        copy = _recognise(path)
        return copy.parts if copy and copy.parts else _parts_at(path)

    entry = catalogue.ENTRIES[str(source)]
    name = entry.files_of or str(source)
    if downloads.on_first_use(name):
        downloads.fetch(name)
    copy = downloads.locate(name)
    if copy is None:
        raise ValueError(
            f"The data set {source} is not in {data_folder()}. {downloads.advice(name)} "
            "If you have it elsewhere, name that folder with --data or OODLIB_DATA."
        )
    return copy.parts or _parts_at(copy.root, entry.group_fields)


def splits(source: Source) -> tuple[Split, ...]:
    """The splits that a source comes with; none for a plain folder."""
    if is_named(source) and source in builtin.SETS:
        return builtin.SPLITS
    return tuple(split for split in _parts(source) if split)


def _chosen(source: Source, split: str | None, present: Sequence[Choice]) -> Choice:
    """The one of the `present` splits that is asked for. A lone one need not be named."""
    if split is None and len(present) == 1:
        return present[0]
    for candidate in present:
        if candidate == split:
            return candidate
    names = ", ".join(filter(None, present))
    choices = f"Choose from: {names}." if names else "It has none: omit split."
    problem = "needs a split" if split is None else f"has no split {split!r}"
    raise ValueError(f"{source} {problem}. {choices}")


def listing(source: Source, split: str | None, sound: SoundFormat | None = None) -> Listing:
    """One split, not yet decoded, of any source but the built-in images."""
    if is_named(source) and source in builtin.SOUNDS:
        return builtin.sound_set(
            str(source), _chosen(source, split, builtin.SPLITS), _format(sound)
        )

    parts = _parts(source)
    chosen = _chosen(source, split, list(parts))
    listed = parts[chosen]()
    if listed.groups and catalogue.entry(known_as(source)).freesound:
        # The official folds put a few recordings on both sides of a split.
        elsewhere: set[int] = set()
        for other, list_other in parts.items():
            if other != chosen:
                elsewhere.update(list_other().groups or ())
        return listed.keep([group not in elsewhere for group in listed.groups])
    return listed


def kind(source: Source) -> Kind:
    """Whether a source holds images, sounds or vectors."""
    if is_named(source):
        return "sounds" if source in builtin.SOUNDS else catalogue.entry(str(source)).kind
    list_first_split = next(iter(_parts(source).values()))
    return list_first_split().kind


def _format(sound: SoundFormat | None) -> SoundFormat:
    if not isinstance(sound, SoundFormat | None):
        raise ValueError(f"sound must be a data.SoundFormat; got {sound!r:.60}.")
    return sound or SoundFormat()


def load(
    source: Source,
    split: Split | None = None,
    *,
    size: int = 32,
    resize: Resize = "antialiased",
    crop: float = 1.0,
    sound: SoundFormat | None = None,
) -> Samples:
    """Load a named set, a folder or a file into memory.

    Images become uint8, N x 3 x size x size. Sounds become log-mel patches in [0, 1],
    N x 1 x bands x frames. Vectors stay N x D.

    Args:
        source: A name or a path; the book's Data page lists the names and the layouts.
        split: "train", "validation" or "test"; optional where the source has one split or none.
        size: The side that images are resized to.
        resize: "antialiased" keeps an image's central square, and smooths it as it shrinks.
            "aliased" squashes the whole image with no smoothing, as ``cv2.resize`` does by default.
        crop: The share of each side to keep, as timm's ``crop_pct``: an image is resized to
            size / crop, and its middle is cut out.
        sound: How sounds are transformed; by default, ``SoundFormat()``.
    """
    size = validate.whole("size", size)
    validate.all_known("resize", [resize], RESIZES)
    sound = _format(sound)
    if validate.number("crop", crop, 0, 1, above=True) < 1 and kind(source) == "images":
        side = side_before_crop(size, crop)
        larger = load(source, split, size=side, resize=resize)
        kept = middle(side, size)
        return replace(larger, inputs=larger.inputs[:, :, kept, kept].contiguous())

    name = known_as(source)
    if name in builtin.IMAGES:
        split = _chosen(source, split, builtin.SPLITS)
        return _common.once(builtin.image_set, name, split, size, resize)

    samples = listing(source, split, sound).decode(size, resize, sound)
    entry = catalogue.entry(name)
    if entry.only_classes:
        samples = catalogue.with_only(samples, entry.only_classes)
    if entry.apart_from:
        samples = catalogue.without_overlap(samples, entry.apart_from, name)
    return replace(samples, mirror=entry.mirror)


def files(source: Source, split: Split | None = None) -> list[Path]:
    """The file behind each sample of ``load(source, split)``, in the same order.

    With it, ``zip(data.files(folder), detector.accepts(detector.read(folder)))`` names each
    verdict. The source must be a path that leads to a file for each sample.
    """
    if not is_named(source):
        paths = list(takewhile(lambda one: isinstance(one, Path), listing(source, split).contents))
        if paths:
            return paths
    raise ValueError(f"{source} is not a folder with a file for each sample.")


def waveforms(
    source: Source, split: Split | None, count: int, *, sound: SoundFormat | None = None
) -> np.ndarray:
    """The sounds behind the first `count` samples of ``load(source, split)``, for playing.

    Each row is one mono clip in [-1, 1], at ``sound.rate`` samples a second.
    """
    count = validate.whole("count", count)
    sound = _format(sound)
    if kind(source) != "sounds":
        raise ValueError(f"{source} holds {kind(source)}, not sounds.")
    clips = islice(listing(source, split, sound).named(), count)
    return np.stack([sounds.waveform(clip, sound, name) for clip, name in clips]).clip(-1, 1)

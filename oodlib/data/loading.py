"""From a name or a path to `Samples`, or to the inputs of a detector."""

import math
import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, islice
from pathlib import Path
from statistics import median_low
from typing import Any

import numpy as np
from torch import Tensor

from oodlib.arguments import validate
from oodlib.data.formats import arrays, folders, images, parquet, sounds
from oodlib.data.formats.images import Resize
from oodlib.data.formats.listing import Listing, Parts, Unreadable, check_memory, class_key, reading
from oodlib.data.formats.sounds import SoundFormat
from oodlib.data.named import builtin, catalogue, downloads, hub_sounds, layouts, ordering
from oodlib.data.preprocessing import Crop, Preprocessing
from oodlib.data.samples import Samples, Split, as_tensor

Source = str | Path


def is_named(source: object) -> bool:
    """Whether `source` names one of our sets. A name wins over a folder: write ./name for that."""
    return isinstance(source, str) and (source in builtin.SETS or source in catalogue.ENTRIES)


def identity(source: Source) -> Source:
    """A value that is equal for two sources if they are the same files under different names."""
    if is_named(source):
        return catalogue.files_of(str(source))
    return Path(source).expanduser().resolve()


def as_typed(source: str) -> str:
    """What a person who types `source` means: a folder here wins over our set of that name."""
    is_here = is_named(source) and Path(source).is_dir()
    if is_here and Path.cwd() != downloads.data_folder().resolve():
        warnings.warn(f"Using the folder ./{source}, not our set of that name.", stacklevel=2)
        return f"./{source}"
    return source


def available(source: Source) -> bool:
    """Whether a set is present, or would be downloaded on first use. Asking downloads nothing.

    A name that we do not know is an error, not a missing set.
    """
    if not is_named(source):
        return _path(source).exists()
    name = catalogue.files_of(str(source))
    return name in builtin.SETS or bool(downloads.locate(name)) or downloads.on_first_use(name)


def or_stand_in(source: str) -> str:
    """`source` if it is available, or else the name of its best stand-in that is."""
    return next(filter(available, (source, *catalogue.entry(source).stand_ins)), source)


def known_as(source: Source) -> str:
    """The catalogue's name for a source, also for the path of an official copy; else ""."""
    if is_named(source):
        return str(source)
    path = Path(source).expanduser()
    copy = layouts.recognise(path)
    return copy.name if copy else hub_sounds.recognise(path)


class Reader:
    """A set, found and if need be downloaded, whose splits share one white level.

    Attributes:
        name: What it is `known_as`.
        entry: What the catalogue says of it.
        parts: Its splits.
    """

    def __init__(self, source: Source, preprocessing: Preprocessing | None = None) -> None:
        self.source = source
        self.preprocessing = preprocessing or Preprocessing()
        self.parts = _parts(source, self.preprocessing)
        self.name = known_as(source)
        self.entry = catalogue.entry(self.name)
        self.white = self.preprocessing.white_level(read() for read in self.parts.values())

    def listing(self, split: str | None) -> Listing:
        """One split, not yet decoded. A lone one need not be named."""
        if split is None and len(self.parts) == 1:
            [split] = self.parts
        if split not in self.parts:
            choices = ", ".join(map(repr, self.parts))
            raise ValueError(f"The split of {self.source} must be one of {choices}; got {split!r}.")
        origin = f"{self.source} ({split})" if split else str(self.source)
        listed = replace(self.parts[split](), origin=origin, split=split)
        if listed.groups and self.entry.freesound:
            # The official folds put a few recordings on both sides of a split.
            others = [read() for other, read in self.parts.items() if other != split]
            elsewhere = {group for other in others for group in other.groups}
            return listed.keep([group not in elsewhere for group in listed.groups])
        return listed

    def decode(self, listed: Listing) -> Samples:
        """One of its listings in memory."""
        is_ordered = self.source in catalogue.ENTRIES and listed.kind == "images"
        samples = self._in_order_of_content(listed) if is_ordered else self._as_listed(listed)
        if self.entry.only_classes:
            samples = catalogue.with_only(samples, self.entry.only_classes)
        return catalogue.without_overlap(samples, self.entry.apart_from, self.name)

    def _in_order_of_content(self, listed: Listing) -> Samples:
        digests: list[bytes] = []
        pictures = ordering.noting_digests(listed.contents, self.white, digests)
        samples = self._as_listed(replace(listed, contents=pictures))
        has_test = listed.split == "train" and "test" in self.parts
        tested = ordering.digests(self.listing("test").contents, self.white) if has_test else []
        return samples[ordering.rows(digests, samples.labels, exclude=tested)]

    def _as_listed(self, listed: Listing) -> Samples:
        inputs = self._inputs(listed)
        labels, classes = _numbered(listed)
        options = self.preprocessing.options()
        options["white"] = self.white.value or options["white"]
        groups = as_tensor(listed.groups) if listed.groups else None
        return Samples(inputs, labels, classes, groups, self.entry.mirror, preprocessing=options)

    def _inputs(self, listed: Listing) -> Any:
        """The samples, decoded one by one straight into the array that will hold them."""
        what = f"The {listed.count:,} {listed.kind} of {listed.origin}"
        if not listed.count:
            raise ValueError(f"There are no {listed.kind} in {listed.origin}.")
        if listed.kind == "images":  # before their white level is looked for
            check_memory(listed.count * 3 * self.preprocessing.size**2, what)
        inputs = None
        problems = []
        for row, x in enumerate(self.preprocessing.inputs(listed, self.white)):
            if isinstance(x, ValueError):
                problems.append(str(x))
                continue
            if inputs is None:
                check_memory(listed.count * x.nbytes, what)
                inputs = np.empty((listed.count, *x.shape), x.dtype)
            inputs[row] = x
        if problems:
            raise Unreadable(*problems)
        return inputs


def splits(source: Source) -> tuple[Split, ...]:
    """The splits that a source comes with; none for a plain folder."""
    return tuple(filter(None, Reader(source).parts))


def typical_side(source: Source) -> int:
    """The median shorter side of a set's images as they are stored, from about 100 headers."""
    *_, read_last = Reader(source).parts.values()  # usually the test split, which is small
    listed = read_last()
    if listed.kind != "images":
        raise ValueError(f"{source} holds {listed.kind}, not images.")
    some = islice(listed.contents, 0, None, math.ceil(listed.count / 100))
    with reading(source):
        return median_low(map(images.shorter_side, some))


def load(
    source: Source,
    split: Split | None = None,
    *,
    size: int = 32,
    resize: Resize = "antialiased",
    crop: Crop = 1.0,
    sound: SoundFormat | None = None,
    white: int | None = None,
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
            size / crop, and its middle is cut out. A hub model's ``crop`` is its own processor,
            which then does all the resizing.
        sound: How sounds are transformed; by default, ``SoundFormat()``.
        white: The value that is white in images of more than 8 bits; by default, the set's own.
    """
    options = {"resize": resize, "crop": crop, "sound": sound, "white": white}
    reader = Reader(source, Preprocessing.of(size, options))
    return reader.decode(reader.listing(split))


def files(source: Source, split: Split | None = None) -> list[Path]:
    """The file behind each sample of ``load(source, split)``, in the same order.

    With it, ``zip(data.files(folder), detector.accepts(detector.read(folder)))`` names each
    verdict. The source must be a path that leads to a file for each sample.
    """
    paths = None if is_named(source) else Reader(source).listing(split).contents
    if not isinstance(paths, list):
        raise ValueError(f"{source} is not a folder with a file for each sample.")
    return paths


def waveforms(
    source: Source, split: Split | None, count: int, *, sound: SoundFormat | None = None
) -> np.ndarray:
    """The sounds behind the first `count` samples of ``load(source, split)``, for playing.

    Each row is one mono clip in [-1, 1], at ``sound.rate`` samples a second.
    """
    sound = sound or SoundFormat()
    listed = Reader(source, Preprocessing(sound=sound)).listing(split)
    if listed.kind != "sounds":
        raise ValueError(f"{source} holds {listed.kind}, not sounds.")
    clips = islice(listed.contents, validate.whole("count", count))
    with reading(source):
        return np.stack([sounds.waveform(clip, sound) for clip in clips]).clip(-1, 1)


def read(source: Source, input_shape: Sequence[int], options: Mapping[str, Any]) -> Tensor:
    """A file or a folder as the inputs of a detector, given its shape and its `preprocessing`."""
    reader = Reader(Path(source), Preprocessing.of(input_shape[-1], options, input_shape))
    return reader.decode(reader.listing(None)).inputs


def each_input(
    paths: Sequence[Path], input_shape: Sequence[int], options: Mapping[str, Any]
) -> Iterator[tuple[str, np.ndarray | ValueError]]:
    """As `read`, but one sample at a time: its name, and its input or why it has none.

    A file of many samples gives names such as "x.npy[3]". All other files share one white level.
    """
    preprocessing = Preprocessing.of(input_shape[-1], options, input_shape)
    of_loose_files = preprocessing.white_level([Listing("images", len(paths), paths)])
    for file in paths:
        try:
            if not file.is_file():
                raise ValueError("It is a broken link, or no ordinary file.")
            if file.suffix.lower() not in arrays.SUFFIXES | {".parquet"}:
                [x] = preprocessing.inputs(folders.of_files([file]), of_loose_files)
                yield str(file), x
                continue
            reader = Reader(file, preprocessing)
            for split in reader.parts:
                name = f"{file}[{split}]" if len(reader.parts) > 1 else file
                for row, x in enumerate(preprocessing.inputs(reader.listing(split), reader.white)):
                    yield f"{name}[{row}]", x
        except ValueError as error:
            yield str(file), error


def _path(source: Source) -> Path:
    if not isinstance(source, Source):
        raise ValueError(f"A data set is a name or a path; got {source!r:.60}.")
    path = Path(source).expanduser()
    if source and path.exists():
        return path
    if path.name != source or path.suffix:
        raise ValueError(f"The file or folder {source} does not exist.")
    raise validate.unknown("data set or folder", source, [*builtin.SETS, *catalogue.ENTRIES])


def _parts(source: Source, preprocessing: Preprocessing) -> Parts:
    """The splits of a built-in set, of an official copy, or of files in any general format."""
    name = str(source) if is_named(source) else ""
    if name in builtin.SETS:
        draw = partial(builtin.listing, name, side=preprocessing.side, sound=preprocessing.sound)
        return {split: partial(draw, split) for split in builtin.SPLITS}
    copy = downloads.require(catalogue.files_of(name)) if name else layouts.recognise(_path(source))
    if copy and copy.parts:
        return copy.parts
    path = copy.root if copy else _path(source)
    parts = (
        hub_sounds.parts(path)
        or parquet.parts(path, catalogue.entry(name).group_fields)
        or folders.parts(path)
        or arrays.parts(path)
    )
    if not parts:
        raise ValueError(f"There is no data in {path}: no images, sounds, .parquet, .npy or .npz.")
    return parts


def _numbered(listed: Listing) -> tuple[Any, tuple[str, ...]]:
    """Each sample's class as a number, and the names. A class keeps the first of its spellings."""
    if not listed.labels:
        return None, ()
    name_of: dict[str, str] = {}
    for name in chain(listed.classes or sorted(listed.labels), listed.labels):
        name_of.setdefault(class_key(name), name)
    number_of = {key: number for number, key in enumerate(name_of)}
    return [number_of[class_key(name)] for name in listed.labels], tuple(name_of.values())

"""What every reader returns: a list of one split's samples, before any of them is decoded."""

import codecs
import hashlib
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import torch

from oodlib.data.formats import images, levels, sounds
from oodlib.data.samples import Kind, Samples, Split

MAX_GB = 4.0
# The first two columns of a row, with or without quotes, whatever separates them.
ROW = re.compile(r'[\s",;]*([^\s",;]+)[\s",;]+([^\t",;]+)')
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}


Result = TypeVar("Result")


class Unreadable(ValueError):
    """Files that could not be decoded. Each of its `args` names one, and says why."""

    def __str__(self) -> str:
        if len(self.args) == 1:
            return self.args[0]
        return "\n".join([f"{len(self.args):,} files cannot be read:", *self.args])


def read_all(readers: Iterable[Callable[[], Result]]) -> list[Result]:
    """What each reader returns. All are called, so that one error names every broken file."""
    results = []
    problems: list[str] = []
    for read in readers:
        try:
            results.append(read())
        except Unreadable as error:
            problems += error.args
    if problems:
        raise Unreadable(*dict.fromkeys(problems))
    return results


@dataclass(frozen=True)
class Decoder:
    """Turns one sample's content into an input, as a model takes it."""

    kind: Kind
    size: int
    resize: images.Resize
    sound: sounds.SoundFormat
    survey: levels.Survey = field(default_factory=levels.Survey)

    def __call__(self, content: Any, name: str) -> np.ndarray:
        if self.kind == "vectors":
            return np.array(content, np.float32)
        if self.kind == "sounds":
            return sounds.log_mel(sounds.waveform(content, self.sound, name), self.sound)[None]
        return images.decode(content, self.size, self.resize, name, self.survey)


@dataclass(frozen=True)
class Listing:
    """One split. It is cheap to make, so a mistake is found before the slow work starts.

    Attributes:
        kind: What its samples are.
        origin: The file or folder that it came from, for error messages.
        count: The number of samples.
        contents: For each sample a path, a file's bytes, a `sounds.Clip` or an array (pixels
            are uint8, channels last). It may be a generator, which can be read only once.
        labels: Each sample's class, by name.
        classes: The training classes, in order. Any other class is numbered after them.
        groups: Each sample's group: see `Samples`.
    """

    kind: Kind
    origin: object
    count: int
    contents: Iterable[Any]
    labels: Sequence[str] | None = None
    classes: Sequence[str] = ()
    groups: Sequence[int] | None = None

    def keep(self, wanted: Sequence[bool]) -> "Listing":
        """The samples for which `wanted` is true."""
        return replace(
            self,
            count=sum(wanted),
            contents=compress(self.contents, wanted),
            labels=None if self.labels is None else list(compress(self.labels, wanted)),
            groups=None if self.groups is None else list(compress(self.groups, wanted)),
        )

    def named(self) -> Iterator[tuple[Any, str]]:
        """Each sample's content, and what to call it in an error."""
        for row, content in enumerate(self.contents):
            name = str(content) if isinstance(content, Path) else f"{row} of {self.origin}"
            if isinstance(content, bytes):
                content = io.BytesIO(content)
            yield content, name

    def decode(self, size: int, resize: images.Resize, sound: sounds.SoundFormat) -> Samples:
        """Decode the samples one by one, straight into the array that will hold them."""
        if not self.count:
            raise ValueError(f"There are no {self.kind} in {self.origin}.")
        if self.kind == "vectors":
            inputs = np.array(self.contents, np.float32, order="C")
        else:
            inputs = self._decode_each(Decoder(self.kind, size, resize, sound))

        groups = None if self.groups is None else torch.tensor(self.groups)
        if self.labels is None:
            return Samples(torch.from_numpy(inputs), groups=groups)
        classes = tuple(dict.fromkeys([*self.classes, *self.labels]))
        number_of = {name: number for number, name in enumerate(classes)}
        labels = torch.tensor([number_of[name] for name in self.labels])
        return Samples(torch.from_numpy(inputs), labels, classes, groups)

    def _decode_each(self, decode: Decoder) -> np.ndarray:
        if self.kind == "sounds":
            sounds.check(decode.sound)
            inputs = self._allocate((1, decode.sound.bands, decode.sound.frames), np.float32)
        else:
            inputs = self._allocate((3, decode.size, decode.size), np.uint8)
        problems = []
        for row, (content, name) in zip(inputs, self.named(), strict=True):
            try:
                row[:] = decode(content, name)
            except ValueError as error:
                problems.append(str(error))
        if problems:
            raise Unreadable(*problems)
        decode.survey.warn()
        return inputs

    def _allocate(self, shape: tuple[int, ...], dtype: type) -> np.ndarray:
        what = f"The {self.count:,} {self.kind} of {self.origin}, at {shape[1]} x {shape[2]},"
        check_memory(self.count * math.prod(shape) * np.dtype(dtype).itemsize, what)
        return np.empty((self.count, *shape), dtype)


# A source's splits, each with the function that lists it. An undivided source has the split None.
Parts = dict[Split | None, Callable[[], Listing]]


def split_named_in(words: Iterable[str]) -> Split | None:
    """The first split that one of these words names, as "val" does."""
    return next((SPLIT_NAMES[word] for word in words if word in SPLIT_NAMES), None)


def some(names: Sequence[object]) -> str:
    """The first few of these names, for a message, and how many others there are."""
    first = ", ".join(map(str, names[:5]))
    return f"{first} and {len(names) - 5:,} more" if len(names) > 5 else first


def check_memory(byte_count: int, what: str) -> None:
    """Refuse to hold more than ``OODLIB_MAX_GB`` in one array."""
    setting = os.environ.get("OODLIB_MAX_GB") or MAX_GB
    try:
        limit = float(setting)
    except ValueError:
        raise ValueError(f"OODLIB_MAX_GB must be a number; got {setting!r}.") from None
    if byte_count > limit * 1e9:
        raise ValueError(
            f"{what} would take {byte_count / 1e9:.3g} GB of memory, "
            f"and the limit is {limit:g} GB. Use fewer or smaller samples, or raise OODLIB_MAX_GB."
        )


def group_id(name: object) -> int:
    """A recording's or a speaker's name as a number, the same in every split and every set."""
    text = str(name)
    if text.isdecimal() and len(text) < 18:
        return int(text)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])


@contextmanager
def reading(file: Path) -> Iterator[None]:
    """Name the file when parsing it fails. Parsers raise errors of every kind on damaged input."""
    try:
        yield
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"Cannot read {file}: {cause}") from error


def read_text(file: Path) -> str:
    """A list that comes with a set, also after Windows or a spreadsheet has saved it again."""
    with reading(file):
        raw = file.read_bytes()
    is_utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    text = raw.decode("utf-16" if is_utf16 else "utf-8-sig", errors="replace")
    return text.replace("\\", "/")


def table(file: Path) -> dict[str, str]:
    """The first two columns of a list, as a dictionary. The first must have no spaces in it."""
    rows = (ROW.match(line) for line in read_text(file).splitlines())
    return {row[1]: row[2].strip() for row in rows if row}

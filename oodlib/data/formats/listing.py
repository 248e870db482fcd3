"""What every reader returns: a list of one split's samples, before any of them is decoded."""

import hashlib
import os
import re
import unicodedata
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache
from itertools import compress
from pathlib import Path
from typing import Any, TypeVar

from oodlib.data.samples import Kind, Split

MAX_GB = 4.0
SPLIT_NAMES: dict[str, Split] = {
    "train": "train",
    "training": "train",
    "val": "validation",
    "valid": "validation",
    "validation": "validation",
    "test": "test",
    "testing": "test",
}

T = TypeVar("T")


@dataclass(frozen=True)
class Listing:
    """One split. It is cheap to make, so a mistake is found before the slow work starts.

    Attributes:
        kind: What its samples are.
        count: The number of samples.
        contents: For each sample a path, a file's bytes, a `sounds.Clip` or an array (channels
            last). It may be a generator, which can be read only once.
        labels: Each sample's class, by name; empty if they have none.
        classes: The training classes, in order; by default, its own, sorted. Any other class is
            numbered after them.
        groups: Each sample's group (see `Samples`); empty if they have none.
        origin: Its name in error messages, which `loading.Reader` fills in.
        split: Which of its set's splits it is, likewise.
    """

    kind: Kind
    count: int
    contents: Iterable[Any]
    labels: Sequence[str] = ()
    classes: Sequence[str] = ()
    groups: Sequence[int] = ()
    origin: str = ""
    split: Split | None = None

    def keep(self, wanted: Sequence[bool]) -> "Listing":
        """The samples for which `wanted` is true. A list of files stays a list."""
        kept = compress(self.contents, wanted)
        return replace(
            self,
            count=sum(wanted),
            contents=list(kept) if isinstance(self.contents, list) else kept,
            labels=list(compress(self.labels, wanted)),
            groups=list(compress(self.groups, wanted)),
        )


# A source's splits, each with the function that lists it. An undivided source has the split None.
Parts = dict[Split | None, Callable[[], Listing]]


class Unreadable(ValueError):
    """Files that could not be decoded. Each of its `args` names one, and says why."""

    def __str__(self) -> str:
        heading = f"{len(self.args):,} files cannot be read:\n" if len(self.args) > 1 else ""
        return heading + "\n".join(self.args)


def read_all(readers: Iterable[Callable[[], T]]) -> list[T]:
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


@contextmanager
def reading(file: object) -> Iterator[None]:
    """Name the file when parsing it fails. Parsers raise errors of every kind on damaged input."""
    try:
        yield
    except Exception as error:
        cause = f"it has no entry {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"Cannot read {file}: {cause}") from error


def read_text(file: Path) -> str:
    """A text file, also after Windows or a spreadsheet has saved it. Paths get forward slashes."""
    from charset_normalizer import from_path

    with reading(f"{file} as UTF-8, UTF-16 or Windows-1252 text"):
        # What Excel writes. Left to choose from all, the library reads "niño" as Chinese.
        [text, *_] = from_path(file, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=100)
    return str(text).replace("\\", "/")


def table(file: Path) -> dict[str, str]:
    """The first two columns of a set's list, whatever separates them; nothing if it is missing.

    The first must have no spaces in it.
    """
    text = read_text(file) if file.is_file() else ""
    rows = re.findall(r'^[ ",;]*([^\s",;]+)[\t ",;]+([^\t\r\n",;]+)', text, re.MULTILINE)
    return {key: value.strip() for key, value in rows}


def check_memory(byte_count: int, what: str) -> None:
    """Refuse to hold more than ``OODLIB_MAX_GB`` in one array."""
    with reading("OODLIB_MAX_GB, which must be a number"):
        limit = float(os.environ.get("OODLIB_MAX_GB") or MAX_GB)
    if byte_count > limit * 1e9:
        raise ValueError(
            f"{what} would take {byte_count / 1e9:.3g} GB of memory, "
            f"and the limit is {limit:g} GB. Use fewer or smaller samples, or raise OODLIB_MAX_GB."
        )


def words(name: str) -> list[str]:
    """The words and numbers in a name: train2017 has "train" and "2017"."""
    return re.findall(r"[^\W\d_]+|\d+", unicodedata.normalize("NFKC", name).lower())


def split_named_in(name: str) -> Split | None:
    """The first split that a word of `name` names, as in "x_val"."""
    return next((SPLIT_NAMES[word] for word in words(name) if word in SPLIT_NAMES), None)


def without_split(name: str) -> str:
    """The other words of `name`: "x" for "x_val"."""
    return " ".join(word for word in words(name) if word not in SPLIT_NAMES)


@cache
def class_key(name: str) -> str:
    """What the spellings of one class share: "Big_Cat" is "big cat". The letter A is not a."""
    name = unicodedata.normalize("NFC", name)  # macOS may store an accent separately
    name = re.sub(r"(?<=\d)[, ](?=\d{3}\b)", "", name)  # 1,000 is 1000
    return name if len(name) == 1 else " ".join(name.casefold().replace("_", " ").split())


def group_id(name: object) -> int:
    """A recording's or a speaker's name as a number, the same in every split and every set."""
    text = str(name)
    if text.isdecimal() and len(text) < 18:
        return int(text)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:7])


def some(names: Sequence[object]) -> str:
    """The first few of these names, for a message, and how many others there are."""
    first = ", ".join(map(str, names[:5]))
    return f"{first} and {len(names) - 5:,} more" if len(names) > 5 else first


def left_out(names: Sequence[object], cause: str) -> None:
    """Tell the user of any files, folders or rows that cannot be used."""
    if names:
        warnings.warn(f"Left out, as {cause}: {some(names)}.", stacklevel=2)

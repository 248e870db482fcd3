"""One order for a named set of images, whichever files hold it.

The images are sorted by a hash of their pixels before any resizing, which also shuffles them. So
the makers' files and any lossless copy give the same samples, at every size and under both resizes.
"""

import hashlib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
from torch import Tensor

from oodlib.data.formats import images
from oodlib.data.formats.levels import WhiteLevel


def noting_digests(contents: Iterable[Any], white: WhiteLevel, found: list[bytes]) -> Iterator[Any]:
    """Each image as RGB pixels. Their hash goes into `found`, so one decoding serves both."""
    for content in contents:
        with suppress(Exception):  # a broken file is reported when it is resized
            content = np.asarray(images.decode(content, white.to_8_bits).convert("RGB"))
            found.append(hashlib.sha256(content.data).digest())
        yield content


def digests(contents: Iterable[Any], white: WhiteLevel) -> list[bytes]:
    """The hash of each image."""
    found: list[bytes] = []
    for _ in noting_digests(contents, white, found):
        pass
    return found


def rows(found: list[bytes], labels: Tensor | None, *, exclude: Iterable[bytes]) -> list[int]:
    """The rows to keep, in order. Of identical images, that with the lowest label stays."""
    by_label = range(len(found)) if labels is None else labels.argsort(stable=True).tolist()
    row_of: dict[bytes, int] = {}
    for row in by_label:
        row_of.setdefault(found[row], row)
    return [row_of[digest] for digest in sorted(row_of.keys() - exclude)]

"""The one way from a file to an input. Loading, scoring and detectors all take it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from oodlib.arguments import validate
from oodlib.data.formats import images, sounds
from oodlib.data.formats.levels import WhiteLevel
from oodlib.data.formats.listing import Listing
from oodlib.data.formats.sounds import SoundFormat
from oodlib.data.samples import Kind, as_tensor, to_grey

#: The share of each side to keep, or a model's own processor: RGB image -> 3 x H x W uint8.
Crop = float | Callable[[Image.Image], np.ndarray]


@dataclass(frozen=True)
class Preprocessing:
    """The options of `data.load`, which describes them, and any `shape` that a detector takes."""

    size: int = 32
    resize: images.Resize = "antialiased"
    crop: Crop = 1.0
    sound: SoundFormat = SoundFormat()
    white: int | None = None
    shape: tuple[int, ...] = ()

    def __post_init__(self) -> None:
        validate.whole("size", self.size)
        validate.all_known("resize", [self.resize], images.RESIZES)
        if not callable(self.crop):
            validate.number("crop", self.crop, 0, 1, above=True)
        if self.white is not None:
            validate.whole("white", self.white)
        if not isinstance(self.sound, SoundFormat):
            raise ValueError(f"sound must be a data.SoundFormat; got {self.sound!r:.60}.")
        sounds.mel_filters(self.sound)  # a bad format is refused before any file is blamed for it

    @classmethod
    def of(
        cls, size: int, options: Mapping[str, Any], shape: Sequence[int] = ()
    ) -> "Preprocessing":
        """From the options that a detector keeps. One that is None or missing has its default."""
        names = ("resize", "crop", "sound", "white")
        given = {name: options[name] for name in names if options.get(name) is not None}
        if isinstance(given.get("sound"), dict):
            given["sound"] = SoundFormat(**given["sound"])
        return cls(size, shape=tuple(shape), **given)

    def options(self) -> dict[str, Any]:
        """The options that a detector keeps, as plain JSON values."""
        sound = asdict(self.sound)
        return {"resize": self.resize, "crop": self.crop, "sound": sound, "white": self.white}

    @property
    def side(self) -> int:
        """The side that an image is resized to, before its middle is cut out."""
        return self.size if callable(self.crop) else int(self.size / self.crop)

    def white_level(self, listings: Iterable[Listing]) -> WhiteLevel:
        """The one white level of a set. Its `listings` are read only if a picture needs it."""
        peaks = (images.peak(content) for listing in listings for content in listing.contents)
        return WhiteLevel(peaks, self.white)

    def inputs(self, listing: Listing, white: WhiteLevel) -> Iterator[np.ndarray | ValueError]:
        """Each sample of a listing as a model takes it, or else the reason why it cannot be."""
        for row, content in enumerate(listing.contents):
            try:
                yield self._input(listing.kind, content, white)
            except Exception as error:  # decoders raise errors of every kind on damaged input
                name = content if isinstance(content, Path) else f"{row} of {listing.origin}"
                yield ValueError(f"Cannot read the {listing.kind[:-1]} {name}: {error}")

    def _input(self, kind: Kind, content: Any, white: WhiteLevel) -> np.ndarray:
        if kind == "vectors":
            x = np.asarray_chkfinite(content, np.float32)
        elif kind == "sounds":
            x = sounds.log_mel(sounds.waveform(content, self.sound), self.sound)[None]
        else:
            x = self._image(content, white)
            if self.shape == (1, *x.shape[1:]):
                x = to_grey(as_tensor(x[None]))[0].numpy()
        if self.shape and x.shape != self.shape:
            raise ValueError(f"its shape is {x.shape}, and the detector takes {self.shape}.")
        return x

    def _image(self, content: Any, white: WhiteLevel) -> np.ndarray:
        if callable(self.crop):
            return self.crop(images.decode(content, white.to_8_bits).convert("RGB"))
        side = self.side
        if getattr(content, "shape", None) == (side, side, 3) and content.dtype == np.uint8:
            pixels = content.transpose(2, 0, 1)  # as below, but without Pillow, which is slower
        else:
            pixels = images.resize(images.decode(content, white.to_8_bits), side, self.resize)
        margin = round((side - self.size) / 2)
        kept = slice(margin, margin + self.size)
        return pixels[:, kept, kept]

"""A pretrained model's own way of preparing an image: timm's transform, or its image processor."""

import importlib
import json
from contextlib import suppress
from functools import cached_property
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn


def imported(package: str) -> Any:
    """One of the packages of the extra "hub"."""
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise ValueError(
            f"A timm or Hugging Face model needs {package}, from oodlib's extra 'hub' ({error}). "
            'In oodlib\'s folder, run: pip install ".[hub]"'
        ) from error


class Processor(dict):
    """The settings of a transform or an image processor, as JSON. Call it to prepare an image.

    Its library resizes, crops and normalises in one call, but an attack needs a gradient for
    pixels in [0, 1]. So we undo the normalisation, and the model does it again inside. What it is
    shows in what becomes of a black, a white and a red image.
    """

    @cached_property
    def _transform(self) -> Any:
        name = self.get("image_processor_type")
        if name is None:
            return imported("timm.data").create_transform(**self)
        if "ImageProcessor" not in name:  # it may come from a file
            raise ValueError(f"{name} is no image processor.")
        return getattr(imported("transformers"), name).from_dict(dict(self))

    def _inputs(self, image: Image.Image) -> Tensor:
        """What the library would give the network."""
        if "image_processor_type" in self:
            return self._transform(image, return_tensors="pt").pixel_values[0]
        return self._transform(image)

    @cached_property
    def shape(self) -> tuple[int, ...]:
        """The height and the width of a prepared image."""
        return tuple(self._inputs(Image.new("RGB", (64, 64))).shape[1:])

    @property
    def size(self) -> int:
        """The longer of the two."""
        return max(self.shape)

    @cached_property
    def normalization(self) -> dict[str, Any]:
        """The arguments of `models.wrap` that make a prepared image the network's input."""
        black, white, red = (
            self._inputs(Image.new("RGB", (64, 64), colour))[:, self.shape[0] // 2].median(1).values
            for colour in ("black", "white", "red")
        )
        std = 1 / (white - black)
        mean = -black * std
        # Rounded, as float32's noise could take a std of 1 out of its range.
        return {"mean": _rounded(mean), "std": _rounded(std), "bgr": bool(red[2] > black[2])}

    def __call__(self, image: Image.Image) -> np.ndarray:
        """An RGB image as 3 x H x W uint8."""
        from torchvision.transforms.functional import center_crop

        inputs = center_crop(self._inputs(image), self.shape)  # a few leave the longer side free
        mean = torch.tensor(self.normalization["mean"]).view(-1, 1, 1)
        std = torch.tensor(self.normalization["std"]).view(-1, 1, 1)
        pixels = (255 * (inputs * std + mean)).round().clamp(0, 255).byte()
        return (pixels.flip(0) if self.normalization["bgr"] else pixels).numpy()


def _rounded(values: Tensor) -> list[float]:
    return [float(f"{value:.6g}") for value in values]


def processor_of(model: nn.Module) -> Processor | None:
    """That of the model of timm or transformers which a module is or holds, if it has one."""
    for part in model.modules():
        if isinstance(getattr(part, "pretrained_cfg", None), dict):
            return Processor(imported("timm.data").resolve_model_data_config(part))
        if getattr(part, "name_or_path", ""):  # of transformers: its folder, or its hub id
            with suppress(OSError):
                loader = imported("transformers").AutoImageProcessor
                processor = loader.from_pretrained(part.name_or_path, trust_remote_code=False)
                return Processor(json.loads(processor.to_json_string()))
            return None
    return None

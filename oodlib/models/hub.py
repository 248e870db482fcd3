"""Image models of timm and of Hugging Face, with the size and the normalisation that they expect.

Only a configuration and safetensors weights are read. No code that comes with a model is run.
"""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.hardware import devices
from oodlib.models import hub_files
from oodlib.models.network import Normalized
from oodlib.models.outputs import as_embedding, is_headless
from oodlib.models.unpacking import as_logits, two_logits

USUAL_SIZE = 224
IMAGENET = {"mean": (0.485, 0.456, 0.406), "std": (0.229, 0.224, 0.225)}


class Pretrained(Normalized):
    """A model of timm or transformers that takes images in [0, 1], and resizes any to its `size`.

    Attributes:
        source: Its hub id, or its folder.
        size: The side of the images that it reads.
        crop: The share of an image's side that it expects to see: see `data.load`.
        classes: The names of its outputs, if it has any.
        headless: Whether it returns its embedding, and not logits.
        guess: What had to be assumed about its inputs, as a sentence; or "".
    """

    def __init__(
        self,
        body: nn.Module,
        source: str,
        *,
        size: int,
        crop: float,
        mean: Sequence[float],
        std: Sequence[float],
        grey: bool,
        headless: bool,
        classes: Sequence[str] = (),
        guess: str = "",
    ) -> None:
        super().__init__(body, torch.tensor(mean).float(), torch.tensor(std).float(), grey=grey)
        self.source = source
        self.size = size
        self.crop = crop
        self.headless = headless
        self.classes = tuple(classes)
        self.guess = guess

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != 4:
            raise ValueError(f"{self.source} takes images; got shape {tuple(x.shape)}.")
        if x.shape[2:] != (self.size, self.size):
            shrinks = max(x.shape[2:]) > self.size
            x = F.interpolate(x, (self.size, self.size), mode="bilinear", antialias=shrinks)
        x = self.normalize(x)
        body: Any = self.body
        if not self.headless:
            logits = as_logits(body(x))
            return two_logits(logits) if logits.shape[1] == 1 else logits
        if hasattr(body, "pretrained_cfg"):  # timm's
            return body.forward_head(body.forward_features(x), pre_logits=True)
        return as_embedding(getattr(body, "base_model", body)(x), body)

    def settings(self) -> dict[str, Any]:
        """How it is used, as plain values. The detector file holds these, and its `source`."""
        return {
            "size": self.size,
            "crop": self.crop,
            "mean": self.mean.tolist(),
            "std": self.std.tolist(),
            "grey": self.grey,
            "headless": self.headless,
        }

    def changed(self, **settings: Any) -> "Pretrained":
        """A model with the same weights, and some other `settings`."""
        settings = {"classes": self.classes, "guess": self.guess} | self.settings() | settings
        other = Pretrained(self.body, self.source, **settings).to(self.mean.device)
        other.training = self.training
        return other


def load(name: str | Path) -> Pretrained:
    """The model of a hub id, a timm name or a saved folder, on the CPU and ready to evaluate."""
    source, folder = hub_files.locate(name)
    try:
        config = json.loads((folder / "config.json").read_text(encoding="utf-8"))
        read = _from_timm if "architecture" in config else _from_transformers
        with devices.seeded(0):  # building draws initial weights, but not from the global state
            return read(source, folder, config).eval()
    except Exception as error:  # two large libraries raise errors of every kind on a bad folder
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(f"Cannot load the model {name}: {cause}") from error


def _from_timm(source: str, folder: Path, config: dict[str, Any]) -> Pretrained:
    body = hub_files.imported("timm").create_model(f"local-dir:{folder}", pretrained=True)
    declared = body.pretrained_cfg
    return Pretrained(
        body,
        source,
        size=declared["input_size"][-1],
        crop=min(declared.get("crop_pct") or 1.0, 1.0),
        mean=declared["mean"],
        std=declared["std"],
        grey=declared["input_size"][0] == 1,
        headless=is_headless(body),
        classes=config.get("label_names") or (),
    )


def _from_transformers(source: str, folder: Path, config: dict[str, Any]) -> Pretrained:
    transformers = hub_files.imported("transformers")
    if config.get("model_type") not in transformers.CONFIG_MAPPING:
        raise ValueError(
            f"transformers does not know the model type {config.get('model_type')!r}, and code "
            "that comes with a model is never run."
        )
    has_head = any("ForImageClassification" in name for name in config.get("architectures") or ())
    auto = transformers.AutoModelForImageClassification if has_head else transformers.AutoModel
    body, report = auto.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        attn_implementation="eager",  # a configuration could otherwise name a kernel to fetch
        output_loading_info=True,
    )
    missing = sorted(report["missing_keys"])
    if any(not key.startswith("pooler.") for key in missing):
        raise ValueError(f"its file lacks {len(missing)} of its weights, such as {missing[0]}.")
    if missing:
        body.pooler = None  # it would be random
    if not has_head:
        body = getattr(body, "vision_model", body)  # CLIP and SigLIP also have a model for text
    takes_images = getattr(body, "main_input_name", "pixel_values") == "pixel_values"
    if not takes_images or getattr(body.config, "is_encoder_decoder", False):
        raise ValueError(f"a {type(body).__name__} is no image classifier or image backbone.")

    declared = declared_inputs(body, folder)
    size = declared.get("input_size", [USUAL_SIZE])[-1]
    guess = ""
    if "mean" not in declared:
        guess = (
            f"{source} has no preprocessor_config.json, so {size} px and ImageNet's mean and std "
            "are a guess. Save its image processor into the same folder."
        )
        declared |= IMAGENET
    labels = body.config.id2label if has_head else {}
    return Pretrained(
        body,
        source,
        size=size,
        crop=declared.get("crop_pct", 1.0),
        mean=declared["mean"],
        std=declared["std"],
        grey=getattr(body.config, "num_channels", 3) == 1,
        headless=not has_head,
        classes=[labels[index] for index in sorted(labels)],
        guess=guess,
    )


def declared_inputs(model: Any, source: str | Path) -> dict[str, Any]:
    """What a model of transformers says about its inputs, under the keys that timm uses.

    The image processor in `source`, a folder or a hub id, says it all. Without one, the model's
    configuration may still have the size.
    """
    declared: dict[str, Any] = {}
    side = getattr(model.config, "image_size", None)
    if side:
        declared["input_size"] = [side] if isinstance(side, int) else list(side)
    if not source:
        return declared
    processors = hub_files.imported("transformers").AutoImageProcessor
    try:
        processor = processors.from_pretrained(source, trust_remote_code=False).to_dict()
    except OSError:
        return declared
    return declared | _geometry(processor) | _normalization(processor)


def _geometry(processor: dict[str, Any]) -> dict[str, Any]:
    """The side that an image ends with, and the share of it that a central crop keeps."""
    resized = _side(processor.get("size"))
    cropped = _side(processor.get("crop_size")) if processor.get("do_center_crop") else None
    if cropped:
        return {"input_size": [cropped], "crop_pct": min(cropped / (resized or cropped), 1.0)}
    if not resized:
        return {}
    # ConvNeXt's processor, which ResNets use too, crops only images of less than 384 px.
    crop = processor.get("crop_pct") if resized < 384 else None
    return {"input_size": [resized], "crop_pct": crop or 1.0}


def _side(size: dict[str, int] | int | None) -> int | None:
    if size is None or isinstance(size, int):
        return size
    sides = dict(size)
    return sides.get("shortest_edge") or sides.get("height")


def _normalization(processor: dict[str, Any]) -> dict[str, Any]:
    """The mean and std that do to pixels in [0, 1] what the processor does to those in 0 to 255."""
    mean, std = torch.zeros(1).double(), torch.ones(1).double()
    if processor.get("do_normalize"):
        mean = torch.tensor(processor["image_mean"], dtype=torch.float64).flatten()
        std = torch.tensor(processor["image_std"], dtype=torch.float64).flatten()
    white = 255 * processor["rescale_factor"] if processor.get("do_rescale") else 255
    if processor.get("rescale_offset"):
        mean = mean + 1
    return {"mean": (mean / white).tolist(), "std": (std / white).tolist()}

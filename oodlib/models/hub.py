"""Image models of timm and of Hugging Face, from a folder, the hub's cache or the hub.

Only a configuration and safetensors weights are read. No code that comes with a model is run.
"""

import json
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from oodlib.hardware import devices
from oodlib.models.network import Normalized
from oodlib.models.outputs import as_embedding, as_logits, is_headless, two_logits
from oodlib.models.processors import Processor, imported, processor_of

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
#: All that is ever downloaded: no code, and no pickle.
WANTED = ["config.json", "preprocessor_config.json", "model-*.safetensors", "model.safetensors*"]
MODEL_FILE = r"\.(bin|ckpt|h5|onnx|pkl|pt|pth|py|safetensors)$"


class Pretrained(Normalized):
    """A model of timm or transformers that takes images in [0, 1].

    Read files for it with its `crop`. An image of any other shape is stretched to fit.

    Attributes:
        source: Its hub id, or its folder.
        size: The longer side of the images that it reads.
        crop: Its own `Processor`, for `data.load`; without one, the share of a side to keep.
        classes: The names of its outputs, if it has any.
        headless: Whether it returns its embedding, and not logits.
    """

    def __init__(
        self,
        body: nn.Module,
        source: str,
        *,
        size: int,
        mean: Sequence[float],
        std: Sequence[float],
        grey: bool,
        headless: bool,
        crop: float | dict = 1.0,
        classes: Sequence[str] = (),
    ) -> None:
        super().__init__(body, mean, std, grey=grey)
        self.source = source
        self.size = size
        self.crop = crop
        self.shape: tuple[int, ...] = (size, size)
        if isinstance(crop, dict):
            self.crop = Processor(crop)
            self.shape = self.crop.shape
            self.bgr = self.crop.normalization["bgr"]
        self.headless = headless
        self.classes = tuple(classes)

    def forward(self, x: Tensor) -> Tensor:
        if x.ndim != 4:
            raise ValueError(f"{self.source} takes images; got shape {tuple(x.shape)}.")
        if x.shape[2:] != self.shape:
            shrinks = max(x.shape[2:]) > self.size
            x = F.interpolate(x, self.shape, mode="bilinear", antialias=shrinks)
        x = self.normalize(x)
        body: Any = self.body
        if not self.headless:
            logits = as_logits(body(x))
            return two_logits(logits) if logits.shape[1] == 1 else logits
        if hasattr(body, "pretrained_cfg"):  # timm's
            return body.forward_head(body.forward_features(x), pre_logits=True)
        if hasattr(body, "classifier"):
            body = body.base_model
        return as_embedding(body(x), body)

    def settings(self) -> dict[str, Any]:
        """How it is used, as plain values. The detector file holds these, and its `source`."""
        plain = {name: getattr(self, name) for name in ("size", "crop", "grey", "headless")}
        return plain | {"mean": self.mean.tolist(), "std": self.std.tolist()}

    def changed(self, **settings: Any) -> "Pretrained":
        """A model with the same weights, and some other `settings`."""
        settings = self.settings() | settings
        other = Pretrained(self.body, self.source, classes=self.classes, **settings)
        other.training = self.training
        return other


def preprocessing_for(
    model: nn.Module, input_shape: Sequence[int], saved: dict[str, Any]
) -> dict[str, Any]:
    """A detector's `saved` preprocessing, with its processor ready, or else with its model's."""
    if isinstance(model, Pretrained) and model.shape == tuple(input_shape[1:]):
        saved = {"crop": model.crop} | saved
    if isinstance(saved.get("crop"), dict):
        return saved | {"crop": Processor(saved["crop"])}
    return saved


def load(name: str | Path, **settings: Any) -> Pretrained:
    """The model of a hub id, a timm name or a saved folder, on the CPU and ready to evaluate.

    Any `settings` replace its own. One that has no processor needs `size`, `mean` and `std`.
    """
    source, folder = _locate(name)
    try:
        config = json.loads((folder / "config.json").read_text("utf-8"))
        with devices.seeded(0):  # building draws initial weights, but not from the global state
            read = _from_timm if "architecture" in config else _from_transformers
            body, own = read(folder, config)
        processor = processor_of(body)
        if processor:
            own |= processor.normalization | {"size": processor.size, "crop": processor}
            del own["bgr"]
        elif not {"size", "mean", "std"} <= settings.keys():
            raise ValueError(
                "it has no preprocessor_config.json, which says how to prepare its images. Save "
                "its image processor into the same folder, or give --size, --mean and --std."
            )
        return Pretrained(body, source, **own | settings).eval()
    except Exception as error:  # two large libraries raise errors of every kind on a bad folder
        raise ValueError(f"Cannot load the model {name}: {_first_line(error)}") from error


def _first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]


def _from_timm(folder: Path, config: dict) -> tuple[nn.Module, dict]:
    body = imported("timm").create_model(f"local-dir:{folder}", pretrained=True)
    return body, {
        "grey": body.pretrained_cfg["input_size"][0] == 1,
        "headless": is_headless(body),
        "classes": config.get("label_names") or (),
    }


def _from_transformers(folder: Path, config: dict) -> tuple[nn.Module, dict]:
    transformers = imported("transformers")
    has_head = "ForImageClassification" in str(config.get("architectures"))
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
        body.name_or_path = str(folder)
    takes_images = getattr(body, "main_input_name", "pixel_values") == "pixel_values"
    if not takes_images or getattr(body.config, "is_encoder_decoder", False):
        raise ValueError(f"a {type(body).__name__} is no image classifier or image backbone.")

    classes = [label for _, label in sorted(body.config.id2label.items())] if has_head else []
    return body, {
        "grey": getattr(body.config, "num_channels", 3) == 1,
        "headless": not has_head,
        "classes": () if "LABEL_0" in classes else classes,  # transformers' stand-in for no names
    }


def _is_path(name: str | Path) -> bool:
    """Whether `name` is meant for a file or a folder here, even if there is none."""
    path = Path(name).expanduser()
    if isinstance(name, Path) or path.exists() or re.search(MODEL_FILE, name):
        return True
    return path.parent.is_dir() if HUB_ID.fullmatch(name) else path.name != name


def _locate(name: str | Path) -> tuple[str, Path]:
    """A model's lasting name, which is its hub id or its absolute path, and its folder."""
    if _is_path(name):
        folder = Path(name).expanduser().resolve()
        source = str(folder)
    else:
        source = _hub_id(str(name))
        folder = _downloaded(source)
    if not any(folder.glob("model.safetensors*")):
        raise ValueError(
            f"{name} does not exist, or has no model.safetensors. Name a folder that "
            "save_pretrained, or timm's save_for_hf, has written. A .bin or .pth file is a pickle, "
            "which can run code: if you trust it, load it yourself and save it again."
        )
    return source, folder


def _hub_id(name: str) -> str:
    """The "owner/model" of a name that is that already, or that is one of timm's."""
    if HUB_ID.fullmatch(name):
        return name
    with suppress(RuntimeError, AttributeError):  # timm lacks these weights, or the architecture
        if hub_id := imported("timm").models.get_pretrained_cfg(name).hf_hub_id:
            return hub_id
    raise ValueError(
        f"The model {name!r} does not exist. It is no file or folder, and none of timm's, such as "
        "resnet18.a1_in1k. A Hugging Face id has its owner in front, as facebook/dinov2-small. "
        "The published networks have names such as densenet100-cifar10."
    )


def _downloaded(hub_id: str) -> Path:
    """The model's folder in the hub's cache. Once it is whole, the network is not asked again."""
    download = imported("huggingface_hub").snapshot_download
    with suppress(OSError, ValueError):
        folder = Path(download(hub_id, allow_patterns=WANTED, local_files_only=True))
        # Loading the weights by hand leaves a model of transformers without its processor.
        settings = "config.json" if hub_id.startswith("timm/") else "preprocessor_config.json"
        if (folder / settings).is_file() and (folder / "model.safetensors").is_file():
            return folder
    try:
        return Path(download(hub_id, allow_patterns=WANTED))
    except Exception as error:  # the hub's client raises errors of its own, and of its transport
        raise ValueError(
            f"{hub_id} is no folder here, and could not be fetched from Hugging Face: "
            f"{_first_line(error)} Check the id and the connection, or name the model's folder."
        ) from error

"""Finding the folder of a timm or Hugging Face model: on disk, in the hub's cache, or online."""

import importlib
import re
from contextlib import suppress
from pathlib import Path
from types import ModuleType

HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
WEIGHTS = ("model.safetensors", "model.safetensors.index.json")
#: All that is ever downloaded: no code, and no pickle.
WANTED = ["config.json", "preprocessor_config.json", "model-*.safetensors", *WEIGHTS]
FILE_SUFFIXES = (".bin", ".ckpt", ".h5", ".onnx", ".pkl", ".pt", ".pth", ".py", ".safetensors")


def imported(package: str) -> ModuleType:
    """One of the packages of the extra "hub"."""
    try:
        return importlib.import_module(package)
    except ImportError as error:
        raise ValueError(
            f"A timm or Hugging Face model needs {package}, from oodlib's extra 'hub' ({error}). "
            'In oodlib\'s folder, run: pip install ".[hub]"'
        ) from error


def is_path(name: str | Path) -> bool:
    """Whether `name` is meant for a file or a folder here, even if there is none."""
    path = Path(name).expanduser()
    if isinstance(name, Path) or path.exists() or path.suffix in FILE_SUFFIXES:
        return True
    if HUB_ID.fullmatch(name):
        return path.parent.is_dir()
    return path.name != name and not name.startswith(("hf-hub:", "hf_hub:"))


def locate(name: str | Path) -> tuple[str, Path]:
    """A model's lasting name, which is its hub id or its absolute path, and its folder."""
    if is_path(name):
        folder = Path(name).expanduser().resolve()
        source = str(folder)
    else:
        source = _hub_id(str(name))
        folder = _downloaded(source)
    if not folder.exists():
        raise ValueError(f"The model's file or folder {name} does not exist.")
    if not (folder / "config.json").is_file():
        raise ValueError(
            f"{name} is no folder with a config.json. Name the one that save_pretrained, or "
            "timm's save_for_hf, has written."
        )
    if not _has_weights(folder):
        raise ValueError(
            f"{name} has no model.safetensors. A .bin or .pth file is a pickle, which can run "
            "code, so it is not read. If you trust it, load it yourself and save it again."
        )
    return source, folder


def _has_weights(folder: Path) -> bool:
    return any((folder / file).is_file() for file in WEIGHTS)


def _hub_id(name: str) -> str:
    """The "owner/model" of a name that is that already, or that is one of timm's."""
    name = re.sub(r"^hf[-_]hub:", "", name)
    if HUB_ID.fullmatch(name):
        return name
    timm = imported("timm")
    with suppress(RuntimeError):  # it has the architecture, but not these weights
        config = timm.models.get_pretrained_cfg(name) if timm.is_model(name) else None
        if config and config.hf_hub_id:
            return config.hf_hub_id
    raise ValueError(
        f"The model {name!r} does not exist. It is no file or folder, and none of timm's, such as "
        "resnet18.a1_in1k. A Hugging Face id has its owner in front, as facebook/dinov2-small."
    )


def _downloaded(hub_id: str) -> Path:
    """The model's folder in the hub's cache. Once it is whole, the network is not asked again."""
    download = imported("huggingface_hub").snapshot_download
    with suppress(OSError, ValueError):
        folder = Path(download(hub_id, allow_patterns=WANTED, local_files_only=True))
        is_whole = (folder / "config.json").is_file() and (folder / WEIGHTS[0]).is_file()
        # Loading the weights by hand leaves a model of transformers without its preprocessing.
        if is_whole and (hub_id.startswith("timm/") or (folder / WANTED[1]).is_file()):
            return folder
    try:
        return Path(download(hub_id, allow_patterns=WANTED))
    except Exception as error:  # the hub's client raises errors of its own, and of its transport
        cause = str(error).strip().partition("\n")[0]
        raise ValueError(
            f"{hub_id} is no folder here, and could not be fetched from Hugging Face: {cause} "
            "Check the id and the connection, or name a folder that holds the model."
        ) from error

"""Choosing a device, and all that differs between devices: precision, layout and memory."""

import re
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Any

import torch
from torch import Tensor

Device = str | torch.device | None
CPU = torch.device("cpu")


def choose(device: Device = None) -> torch.device:
    """The named device, checked; for None or "auto", the best one that works."""
    counts = {  # the best first
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": 1 if torch.backends.mps.is_available() else 0,
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    if device is None or device == "auto":
        try:
            return choose(present[0])
        except ValueError as error:
            warnings.warn(f"Using the CPU. {error}", stacklevel=1)
            return CPU

    chosen = None
    with suppress(RuntimeError, TypeError):  # torch does not know the name
        chosen = torch.device(device)
    if chosen is None or (chosen.index or 0) >= counts.get(chosen.type, 0):
        raise ValueError(f"There is no device {device!r} here. Choose from: {', '.join(present)}.")
    if chosen.type == "cuda":
        _check_kernels(chosen)
    return chosen


def _check_kernels(device: torch.device) -> None:
    """Refuse a card that this build of torch has no code for. torch calls it available even so.

    Compiled code ("sm_80") serves the later cards of its own generation. PTX ("compute_80") serves
    all later cards.
    """
    built_for = re.findall(r"(sm|compute)_(\d+)(\d)", " ".join(torch.cuda.get_arch_list()))
    if not built_for:  # as in a build for AMD's cards
        return
    card = torch.cuda.get_device_capability(device)
    for kind, major, minor in built_for:
        if (int(major), int(minor)) <= card and (kind == "compute" or int(major) == card[0]):
            return
    raise ValueError(
        f"torch {torch.__version__} has no code for the {torch.cuda.get_device_name(device)} "
        f"(compute capability {card[0]}.{card[1]}). Install a build that has, from "
        "https://pytorch.org/get-started/previous-versions/. For a V100 or a P100, that is torch "
        "2.14 or older, built for CUDA 12.6."
    )


def memory(device: torch.device) -> int:
    """A GPU's memory in bytes. It is the whole and not the free part, so that runs repeat."""
    if device.type == "mps":
        return torch.mps.recommended_max_memory()
    return torch.cuda.get_device_properties(device).total_memory


def layout(device: torch.device) -> torch.memory_format:
    """How to store images and filters. Channels-last is faster, but not safe on MPS.

    There, some versions of torch give batch norm a wrong gradient for it, with no error.
    """
    return torch.contiguous_format if device.type == "mps" else torch.channels_last


def widest(x: Tensor, device: torch.device) -> Tensor:
    """`x` on `device` in float64 or, as MPS has none, in float32 there."""
    if device.type == "mps":
        return x.float().to(device)
    return x.to(device).double()


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulated, it is slower than float32.

    Asking the hardware, instead of timing it, keeps a seed's result the same from run to run.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    if device.type == "cpu" and hasattr(torch.cpu, "_is_avx512_bf16_supported"):
        return torch.cpu._is_avx512_bf16_supported()
    return False


def fast_dtype(device: torch.device) -> torch.dtype | None:
    """The type in which a device trains fastest, or None for plain float32."""
    if has_fast_bfloat16(device):
        return torch.bfloat16
    return torch.float16 if device.type == "cuda" else None


@contextmanager
def exact(device: torch.device, *, recurrent: bool = False) -> Iterator[None]:
    """Inside the block a GPU's float32 is true float32, and gives the same answer every time.

    By default CUDA rounds a convolution's inputs to 10 bits (TF32), and may choose algorithms
    that add in any order. A backward pass reads these settings too, so it belongs in the block.
    For a `recurrent` model cuDNN is off, as its RNNs give no gradient in evaluation mode.
    """
    if device.type == "cpu":
        yield
        return
    cudnn: Any = torch.backends.cudnn
    settings = [
        (torch.backends.cuda.matmul, "fp32_precision", "ieee"),
        (torch.backends.mkldnn.matmul, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (cudnn.conv, "fp32_precision", "ieee"),
        (cudnn.rnn, "fp32_precision", "ieee"),
        (cudnn, "deterministic", True),
        (cudnn, "benchmark", False),
        (cudnn, "enabled", cudnn.enabled and not recurrent),
    ]
    with ExitStack() as restore:
        for owner, name, _ in settings:
            restore.callback(setattr, owner, name, getattr(owner, name))
        # torch has older switches too, and reading one fails if the newer disagrees with it.
        with suppress(RuntimeError):
            restore.callback(setattr, cudnn, "allow_tf32", cudnn.allow_tf32)
            cudnn.allow_tf32 = False
        with suppress(RuntimeError):
            precision = torch.get_float32_matmul_precision()
            restore.callback(torch.set_float32_matmul_precision, precision)
            torch.set_float32_matmul_precision("highest")
        for setting in settings:
            setattr(*setting)
        yield


@contextmanager
def seeded(seed: int, device: torch.device = CPU) -> Iterator[None]:
    """Seed torch's global random state inside the block, and put it back afterwards.

    Layers and dropout draw from that state, as they take no generator of their own.
    """
    accelerators = [] if device.type == "cpu" else [device]
    with torch.random.fork_rng(accelerators, device_type="mps" if device.type == "mps" else "cuda"):
        torch.default_generator.manual_seed(seed)
        if device.type == "cuda":
            with torch.cuda.device(device):
                torch.cuda.manual_seed(seed)
        elif device.type == "mps":
            torch.mps.manual_seed(seed)
        yield

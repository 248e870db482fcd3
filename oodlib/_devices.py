"""Choosing a device and a precision, and borrowing the random state without changing it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

Device = str | torch.device | None


def choose(device: Device = None) -> torch.device:
    """The named device, checked; for None or "auto", the best one present."""
    present = {
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": int(torch.backends.mps.is_available()),
        "cpu": 1,
    }
    names = [name for name, count in present.items() if count]
    try:
        chosen = torch.device(names[0] if device is None or device == "auto" else device)
    except (RuntimeError, TypeError):
        chosen = None
    if chosen is None or (chosen.index or 0) >= present.get(chosen.type, 0):
        raise ValueError(f"There is no device {device!r} here. Choose from: {', '.join(names)}.")
    return chosen


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulated, it is slower than float32.

    Asking the hardware, instead of timing it, keeps a seed's result the same from run to run.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    return device.type == "cpu" and getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch inside the block only: layers and dropout take no generator of their own."""
    kind = device.type if device is not None else "cpu"
    index = None if device is None else device.index
    if kind == "cuda" and index is None:
        index = torch.cuda.current_device()
    accelerators = [] if kind == "cpu" else [index or 0]
    with torch.random.fork_rng(accelerators, device_type="mps" if kind == "mps" else "cuda"):
        torch.default_generator.manual_seed(seed)
        if kind == "cuda":
            torch.cuda.default_generators[accelerators[0]].manual_seed(seed)
        elif kind == "mps":
            torch.mps.manual_seed(seed)
        cudnn = torch.backends.cudnn
        before, cudnn.deterministic = cudnn.deterministic, True
        try:
            yield
        finally:
            cudnn.deterministic = before

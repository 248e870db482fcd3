"""Choosing a device and a precision, and borrowing the random state without changing it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

import torch

Device = str | torch.device | None


def choose(device: Device = None) -> torch.device:
    """The named device, checked; for None or "auto", the best one present."""
    counts = {  # the best first
        "cuda": torch.cuda.device_count() if torch.cuda.is_available() else 0,
        "mps": 1 if torch.backends.mps.is_available() else 0,
        "cpu": 1,
    }
    present = [kind for kind, count in counts.items() if count]
    if device is None or device == "auto":
        return torch.device(present[0])
    with suppress(RuntimeError, TypeError):  # torch does not know the name
        chosen = torch.device(device)
        if (chosen.index or 0) < counts.get(chosen.type, 0):
            return chosen
    raise ValueError(f"There is no device {device!r} here. Choose from: {', '.join(present)}.")


def has_fast_bfloat16(device: torch.device) -> bool:
    """Whether the hardware multiplies bfloat16 itself; emulated, it is slower than float32.

    Asking the hardware, instead of timing it, keeps a seed's result the same from run to run.
    """
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device)[0] >= 8
    if device.type == "cpu" and hasattr(torch.cpu, "_is_avx512_bf16_supported"):
        return torch.cpu._is_avx512_bf16_supported()
    return False


@contextmanager
def seeded(seed: int, device: torch.device | None = None) -> Iterator[None]:
    """Seed torch's global random state inside the block, and put it back afterwards.

    Layers and dropout draw from that state, as they take no generator of their own.
    """
    kind = "cpu" if device is None else device.type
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
        was_deterministic = cudnn.deterministic
        cudnn.deterministic = True
        try:
            yield
        finally:
            cudnn.deterministic = was_deterministic

"""The code, the versions and the hardware that this process computes with."""

import json
import os
import platform
import re
import subprocess
from importlib import metadata
from pathlib import Path
from typing import Any

import torch

import oodlib
from oodlib.hardware import devices


def machine(device: torch.device) -> dict[str, Any]:
    """The `commit`, `versions` and `hardware` of a record that is made here, on `device`."""
    versions = {"oodlib": oodlib.__version__, "python": platform.python_version()}
    versions |= {package: metadata.version(package) for package in ("torch", "numpy", "pillow")}
    return {"commit": _commit(), "versions": versions, "hardware": _hardware(device)}


def _commit() -> str | None:
    """The commit of the running code, where it is a checkout or was installed from git."""
    root = Path(oodlib.__file__).parents[1]

    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=root, text=True).strip()

    try:
        if not (root / ".git").exists():
            origin = metadata.distribution("oodlib").read_text("direct_url.json")
            return json.loads(origin or "{}").get("vcs_info", {}).get("commit_id")
        head = git("rev-parse", "HEAD")
        return f"{head}-modified" if git("status", "--porcelain", "oodlib") else head
    except (OSError, subprocess.CalledProcessError, metadata.PackageNotFoundError):
        return None


def _hardware(device: torch.device) -> dict[str, Any]:
    cpuinfo = Path("/proc/cpuinfo")
    text = cpuinfo.read_text(encoding="utf-8") if cpuinfo.exists() else ""
    model_name = re.search(r"model name\s*: (.*)", text)
    return {
        "system": f"{platform.system()} {platform.machine()}",
        "processor": model_name[1] if model_name else platform.processor(),
        "cores": os.cpu_count(),
        "threads": torch.get_num_threads(),
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "bfloat16": devices.has_fast_bfloat16(device),
    }

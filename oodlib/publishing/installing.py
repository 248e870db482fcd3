"""Completing an installation from inside a running notebook, as on Colab.

A plain ``pip install`` may replace packages that the kernel has loaded, or a torch that was built
for the machine. So a notebook installs oodlib alone, and then calls `add_missing`. This file needs
only `packaging`, which comes with every kernel.
"""

import shlex
import subprocess
import sys
import tempfile
import warnings
from contextlib import suppress
from importlib import invalidate_caches, metadata
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

# Only the commands `build`, `run` and `init` need these. Jupyter Book would replace Colab's Sphinx.
FOR_PUBLISHING = {"ipykernel", "jupyter-book", "jupytext", "papermill", "sphinx-mathjax-offline"}


def add_missing() -> None:
    """Install what a notebook needs and lacks, with every installed package held as it is."""
    installed = _installed()
    missing = []
    for requirement in map(Requirement, metadata.requires("oodlib") or []):
        is_extra = requirement.marker and not requirement.marker.evaluate({"extra": ""})
        if is_extra or requirement.name in FOR_PUBLISHING:
            continue
        version = installed.get(canonicalize_name(requirement.name))
        if version is None:
            missing.append(str(requirement))
        elif not requirement.specifier.contains(version, prereleases=True):
            message = f"oodlib asks for {requirement}. Keeping {version}, which may not work."
            warnings.warn(message, stacklevel=2)
    if missing:
        _install(missing, installed)


def _installed() -> dict[str, Version]:
    """The version of each package. Of two copies, it is the one that would be imported."""
    versions: dict[str, Version] = {}
    for package in metadata.distributions():
        if "Name" in package.metadata:  # a broken installation has none
            name = canonicalize_name(package.metadata["Name"])
            with suppress(InvalidVersion):  # some of Ubuntu's own packages; pip ignores them too
                versions.setdefault(name, Version(package.version))
    return versions


def _install(requirements: list[str], kept: dict[str, Version]) -> None:
    with tempfile.TemporaryDirectory() as folder:
        pins = Path(folder, "constraints.txt")
        lines = [f"{name}=={version}\n" for name, version in kept.items()]
        pins.write_text("".join(lines), encoding="utf-8")
        command = [sys.executable, "-m", "pip", "install", "--constraint", str(pins), *requirements]
        # Colab does not show what a child process prints.
        pip = subprocess.run(command, capture_output=True, text=True)
    if pip.returncode:
        raise RuntimeError(
            f"pip could not add what is missing and leave the rest as it is:\n{pip.stderr}\n"
            f"Run `%pip install {shlex.join(requirements)}`, and then restart the kernel."
        )
    invalidate_caches()

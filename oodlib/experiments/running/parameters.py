"""From a notebook's parameters to a `Lab`."""

import ast
import sys
from typing import Any

from oodlib import _handover
from oodlib.arguments import validate
from oodlib.experiments.running import profiles
from oodlib.experiments.running.lab import Lab, parsed
from oodlib.experiments.running.parsing import as_plain
from oodlib.experiments.running.settings import SET_LISTS
from oodlib.hardware import devices


def configure(study: str, *, profile: str = "demo", **parameters: Any) -> Lab:
    """Check a notebook's parameters, and return the lab that they describe.

    Args:
        study: "moons", "abbasi", "sound", "song" or "resize".
        profile: "demo", "laptop", "thorough", "paper", or the path of a TOML file.
        **parameters: Settings to change. None means the profile's value. Text is parsed to the
            setting's type, so "8/255", "false" and "[1, 2]" all work. `network`, `objective` and
            `methods` also take your own code: as "module:name option=1", or as the object.
    """
    if parameters:
        _check_injected(["profile", *parameters])
    chosen = profiles.load("demo" if profile is None else str(profile))
    lab = Lab(study, chosen, parsed(parameters))
    lab.parameter_names = tuple(parameters)
    if _handover.is_wanted():
        used = {name: _value_used(lab, name) for name in parameters}
        _handover.send(_handover.PARAMETERS, {"profile": lab.profile} | used)
    return lab


def _value_used(lab: Lab, name: str) -> Any:
    """A parameter as JSON can hold it, with the sets and the device that the run really uses."""
    value = getattr(lab.settings, name)
    if name == "task":
        return lab.task_name
    if name == "device":
        return str(devices.choose(value))
    return lab.present(value) if name in SET_LISTS else as_plain(value)


def _check_injected(passed: list[str]) -> None:
    """Refuse a parameter that papermill has set and the notebook lacks. papermill only warns."""
    ipython = sys.modules.get("IPython")
    shell = ipython.get_ipython() if ipython else None
    cells = shell.user_ns.get("In", []) if shell else []
    for place, cell in enumerate(cells):
        if cell.startswith("# Parameters\n"):  # papermill's cell, just after the notebook's own
            declared = _assigned_names(cells[place - 1])
            validate.all_known("parameter", _assigned_names(cell), dict.fromkeys(passed + declared))


def _assigned_names(cell: str) -> list[str]:
    try:
        nodes = ast.walk(ast.parse(cell))
    except SyntaxError:  # the history also holds the cells that failed
        return []
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return [name.id for name in names if isinstance(name.ctx, ast.Store)]

"""From a notebook's parameters to a `Lab`."""

import re
from typing import Any

from oodlib.arguments import validate
from oodlib.experiments import profiles
from oodlib.experiments.lab.lab import Lab
from oodlib.experiments.lab.parsing import FIELDS

PLAIN = (str, int, float, list, tuple, type(None))
ASSIGNED = re.compile(r"^(\w+) *[:=]", re.MULTILINE)


def configure(study: str, *, profile: str = "demo", **parameters: Any) -> Lab:
    """Check some parameters, and return the lab that they describe.

    Args:
        study: "moons", "abbasi", "sound", "song" or "resize".
        profile: "demo", "laptop", "thorough", "paper", or the path of a TOML file.
        **parameters: Settings to change. None means the profile's value. Text is parsed to the
            setting's type, so "8/255", "false" and "[1, 2]" all work. `network`, `objective` and
            `methods` also take your own code: as "module:name option=1", or as the object.
    """
    return Lab(study, profiles.load(profile or "demo"), parameters)


def configure_from(variables: dict[str, Any]) -> Lab:
    """`configure` with a notebook's parameters: give it ``globals()``, just after their cell.

    A parameter that is no setting is the notebook's own, and becomes a column of its tables.
    """
    names = [
        name
        for name, value in variables.items()
        if name in FIELDS or (isinstance(value, PLAIN) and name[0] != "_" and name != "In")
    ]
    names = variables.setdefault("_parameters", names)  # if run again, later variables are none
    if variables.get("_i", "").startswith("# Parameters\n"):  # IPython's last cell was papermill's
        declared = ASSIGNED.findall(variables["_ii"])
        validate.all_known("parameter", ASSIGNED.findall(variables["_i"]), declared)

    values = {name: variables[name] for name in names}
    arguments = {name: values.pop(name) for name in names if name in (*FIELDS, "study", "profile")}
    lab = configure(**arguments)
    lab.log.parameters |= values
    lab.memory = variables.get("_memory", {})  # the runner passes on what its last run loaded
    return lab

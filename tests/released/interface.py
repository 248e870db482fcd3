"""Describe the public interface of whichever oodlib is imported.

``python interface.py > interface.json``, run with a release installed, pins that release.
"""

import argparse
import ast
import dataclasses
import importlib
import inspect
import json
from unittest.mock import patch

from torch import nn

from oodlib import cli, experiments
from oodlib.system import filesystem

MODULES = ["attacks", "cli", "corruptions", "coverage", "data", "detectors", "experiments"]
MODULES += ["metrics", "models", "plots", "training"]


def arguments(function):
    """Each argument's name, kind and default."""
    return [
        [p.name, p.kind.name, None if p.default is p.empty else repr(p.default)]
        for p in inspect.signature(function).parameters.values()
    ]


def of_class(name, kind):
    described = {name: arguments(kind)}
    members = {member for member in dir(kind) if not member.startswith("_")}
    if dataclasses.is_dataclass(kind):
        members |= {field.name for field in dataclasses.fields(kind)}
    for member in sorted(members):
        value = getattr(kind, member, None)
        is_ours = inspect.isfunction(value) and value.__module__.startswith("oodlib")
        if is_ours or not hasattr(nn.Module, member):
            described[f"{name}.{member}"] = arguments(value) if is_ours else None
    return described


def names():
    """Every public name, with its arguments if it can be called."""
    described = of_class("Result", importlib.import_module("oodlib.attacks.end_to_end").Result)
    for module_name in MODULES:
        module = importlib.import_module(f"oodlib.{module_name}")
        for name in module.__all__:
            value, full = getattr(module, name), f"{module_name}.{name}"
            if inspect.isclass(value):
                described |= of_class(full, value)
            else:
                described[full] = arguments(value) if callable(value) else None
    return described


def flags(parser=None):
    """Every command's arguments: how many words each takes, and its default."""
    if parser is None:
        with patch.object(argparse.ArgumentParser, "parse_args", autospec=True) as parse:
            parse.side_effect = StopIteration
            try:
                cli.main([])
            except StopIteration:
                parser = parse.call_args.args[0]
    described = {}
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                described |= flags(command)
        elif action.dest != "help":
            for flag in action.option_strings or [action.metavar or action.dest]:
                default = str(action.default).replace("\\", "/")
                described[f"{parser.prog} {flag}"] = [action.nargs, action.required, default]
    return described


def notebook_parameters():
    """The default of each parameter of each notebook."""
    described = {}
    for path in sorted((filesystem.book_folder() / "notebooks").glob("*.ipynb")):
        for cell in json.loads(path.read_bytes())["cells"]:
            if "parameters" in cell["metadata"].get("tags", []):
                for line in ast.parse("".join(cell["source"])).body:
                    described[f"{path.stem} {line.targets[0].id}"] = ast.unparse(line.value)
    return described


def settings():
    """The names that a profile can set."""
    return [field.name for field in dataclasses.fields(experiments.configure("moons").settings)]


if __name__ == "__main__":
    parts = {"names": names(), "flags": flags(), "notebooks": notebook_parameters()}
    parts["settings"] = dict.fromkeys(settings())
    sections = []
    for part, entries in parts.items():  # an entry to a line, so that a change is easy to review
        lines = [f"  {json.dumps(key)}: {json.dumps(value)}" for key, value in entries.items()]
        sections.append(f' "{part}": {{\n' + ",\n".join(lines) + "\n }")
    print("{\n" + ",\n".join(sections) + "\n}")

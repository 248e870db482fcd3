"""Profiles: which sets, networks and sample counts a run uses. Ours are in this folder.

A profile has a table for each study, and under that a table for each task. A task's values override
its study's, and a notebook's parameters override both. The first task is the default, and lends its
values to any task that is not listed.
"""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import charset_normalizer

from oodlib.arguments import validate
from oodlib.data.named import catalogue
from oodlib.experiments.lab.parsing import parse
from oodlib.experiments.lab.settings import Settings

Values = dict[str, Any]  # settings, by name
OURS = ("demo", "laptop", "thorough", "paper")
FOLDER = Path(__file__).parent


@dataclass(frozen=True)
class Profile:
    """A profile's name or path, and for each study the checked settings of each of its tasks."""

    source: str
    studies: dict[str, dict[str, Values]]

    def settings(self, study: str, given: Values) -> Settings:
        """The settings of one task, with the `given` values laid over them."""
        if study not in self.studies:
            raise validate.unknown("study", study, self.studies)
        tasks = self.studies[study]
        task = given.get("task", next(iter(tasks)))
        values = tasks[_base_task(task, tasks)] | {"task": task}
        if "test_sets" in given:
            values["attack_sets"] = ()  # attack all that was asked for
        if "methods" in given:
            values["baselines"] = ()
        if "resize" in given:
            values["test_resizes"] = ()
        if "from_scratch" in given:
            values["tune_calibrated"] = False
        return Settings(**values | given)


def _base_task(task: str, tasks: dict[str, Values]) -> str:
    """The listed task whose settings `task` gets: itself, one it stands in for, or the first."""
    if task in tasks:
        return task
    for listed in tasks:
        if catalogue.entry(listed).stand_in == task:
            return listed
    return next(iter(tasks))


def _read(path: Path) -> dict[str, Any]:
    text = str(charset_normalizer.from_path(path).best())
    lines = text.replace("\N{NO-BREAK SPACE}", " ").splitlines()  # as pasted from a web page
    if not any(lines):
        raise ValueError('it is empty. Start it with a line such as extends = "laptop".')
    return tomllib.loads("\n".join(lines))


def _merged(layers: list[Values]) -> Values:
    """The layers' settings, checked. Each layer overrides those before it."""
    merged: Values = {}
    for layer in layers:
        values = {name: parse(name, value) for name, value in layer.items() if name != "tasks"}
        if "test_sets" in values:  # what was chosen for attack among other test sets may be gone
            inherited = merged.get("attack_sets", ())
            merged["attack_sets"] = tuple(name for name in inherited if name in values["test_sets"])
        merged |= values
    return merged


def _tasks(study: str, ours: Values, changes: Any) -> dict[str, Values]:
    """The settings of each task of one study, with a profile file's `changes` laid over ours."""
    tasks = changes.get("tasks", ours["tasks"]) if isinstance(changes, dict) else None
    if not isinstance(tasks, dict) or {type(values) for values in tasks.values()} != {dict}:
        raise ValueError(f"settings belong under [{study}] or [{study}.tasks.NAME].")
    our_first = next(iter(ours["tasks"].values()))
    merged = {}
    for task in tasks:
        our_task = ours["tasks"].get(task, our_first)
        their_task = changes.get("tasks", {}).get(task, {})
        merged[task] = _merged([ours, our_task, changes, their_task])
    return merged


def load(profile: str | Path) -> Profile:
    """One of our profiles by name, or a TOML file that ``extends`` one and changes some values."""
    ours = {name: _read(FOLDER / f"{name}.toml") for name in OURS}
    path = Path(profile).expanduser()
    if profile not in ours and not path.is_file():
        raise validate.unknown("profile or profile file", str(profile), ours)
    try:
        changes = {"extends": profile} if profile in ours else _read(path)
        base = changes.pop("extends", "demo")
        if not isinstance(base, str) or base not in ours:
            raise validate.unknown("profile", base, ours)
        validate.all_known("study", changes, ours[base])
        studies = {
            study: _tasks(study, values, changes.get(study, {}))
            for study, values in ours[base].items()
        }
    except ValueError as error:
        raise ValueError(f"In the profile {profile}: {error}") from error
    return Profile(str(profile), studies)

"""Profiles: which sets, networks and sample counts a run uses. Ours are in profiles.toml."""

import codecs
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oodlib import _checks
from oodlib.data import catalogue
from oodlib.experiments.settings import Settings, parse


@dataclass(frozen=True)
class Profile:
    """A profile's name, and for each study the checked settings of each of its tasks."""

    name: str
    studies: dict[str, dict[str, dict[str, Any]]]

    def settings(self, study: str, given: dict[str, Any]) -> Settings:
        """The settings of one task, with the `given` values laid over them."""
        if study not in self.studies:
            raise _checks.unknown("study", study, self.studies)
        tasks = self.studies[study]
        task = given.get("task", next(iter(tasks)))
        stood_in_for = (name for name in tasks if catalogue.entry(name).stand_in == task)
        listed = task if task in tasks else next(stood_in_for, next(iter(tasks)))
        values = tasks[listed] | {"task": task}
        if "test_sets" in given:
            values["attack_sets"] = ()  # attack all that was asked for
        return Settings(**values | given)


def _read(path: Path) -> dict[str, Any]:
    raw = path.read_bytes()
    utf16 = raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # as PowerShell saves text
    return tomllib.loads(raw.decode("utf-16" if utf16 else "utf-8-sig"))


def _tasks(study: str, ours: dict[str, Any], theirs: Any) -> dict[str, dict[str, Any]]:
    tasks = theirs.pop("tasks", ours["tasks"]) if isinstance(theirs, dict) else None
    if not tasks or not isinstance(tasks, dict) or {type(t) for t in tasks.values()} != {dict}:
        raise ValueError(f"settings belong under [{study}] or [{study}.tasks.NAME].")
    shared = {name: value for name, value in ours.items() if name != "tasks"}
    merged = {}
    for task, values in tasks.items():
        own = values if tasks is not ours["tasks"] else {}
        inherited = ours["tasks"].get(task, next(iter(ours["tasks"].values())))
        merged[task] = {n: parse(n, v) for n, v in (shared | inherited | theirs | own).items()}
    return merged


def load(profile: str | Path) -> Profile:
    """One of our profiles by name, or a TOML file that ``extends`` one and changes some values."""
    ours, path = _read(Path(__file__).with_name("profiles.toml")), Path(str(profile)).expanduser()
    if profile not in ours and not path.is_file():
        raise _checks.unknown("profile or profile file", str(profile), ours)
    try:
        changes = {"extends": profile} if profile in ours else _read(path)
        base = changes.pop("extends", "demo")
        if not isinstance(base, str) or base not in ours:
            raise _checks.unknown("profile", base, ours)
        for study in changes.keys() - ours[base].keys():
            raise _checks.unknown("study", study, ours[base])
        studies = {s: _tasks(s, values, changes.get(s, {})) for s, values in ours[base].items()}
    except ValueError as error:
        raise ValueError(f"In the profile {profile}: {error}") from error
    return Profile(path.stem, studies)

"""The values that a run really used for a notebook's parameters, as a small table."""

from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any, Protocol

from oodlib.detectors import methods
from oodlib.hardware import devices
from oodlib.plots.tables import Html
from oodlib.plots.vocabulary import short_path, title

BUDGETS = ("epsilon", "whitebox_epsilon")
SET_LISTS = ("outliers", "test_sets", "validation_sets", "attack_sets", "judge_sets")
SINGLE_SETS = ("second_task", "resize_set")

#: What it means when one of these settings is None or empty. For any other, it means "none".
WHEN_UNSET = {
    "epochs": "the recipe's",
    "second_epochs": "the recipe's",
    "tuning_rate": "the recipe's",
    "recipe": "the network's own",
    "tuning_recipe": "the one it was trained with",
    "methods": "each table's own",
    "attack_sets": "every test set",
    "only": "every experiment",
}


class Run(Protocol):
    """What a page needs to know about a run. The `Lab` from `experiments.configure` is one."""

    @property
    def study(self) -> str: ...
    @property
    def profile(self) -> str: ...
    @property
    def settings(self) -> Any: ...
    @property
    def parameter_names(self) -> Sequence[str]: ...
    @property
    def task_name(self) -> str: ...
    @property
    def stand_ins(self) -> Mapping[str, str]: ...
    @property
    def missing(self) -> Sequence[str]: ...
    def present(self, wanted: Iterable[str]) -> list[str]: ...


def _as_typed(value: object) -> str:
    """A value as one would type it, but without the start of an absolute path."""
    if isinstance(value, tuple | list):
        return ", ".join(_as_typed(item) for item in value)
    if isinstance(value, type | methods.Variant):
        return methods.name_of(value)
    if isinstance(value, float):
        return f"{value:g}"
    return short_path(str(value))


def _sets_used(run: Run, name: str) -> str:
    """The sets behind one setting: with stand-ins, and without those that are missing."""
    wanted = getattr(run.settings, name)
    sets = run.present([wanted] if name in SINGLE_SETS else wanted)
    outliers = run.present(run.settings.outliers)
    if name == "judge_sets":
        sets = [source for source in sets if source not in outliers]
    if name == "test_sets" and run.study != "song":  # Abbasi et al. test on every candidate too
        sets = list(dict.fromkeys(outliers + sets))
    if sets:
        return _as_typed(sets)
    return "none" if wanted else WHEN_UNSET.get(name, "none")


def value_used(run: Run, name: str) -> str:
    """What the run used for one parameter, in words."""
    value = getattr(run.settings, name)
    if name == "task":
        return _as_typed(run.task_name)
    if name == "device":
        return str(devices.choose(value))
    if name in SET_LISTS or name in SINGLE_SETS:
        return _sets_used(run, name)
    if name in BUDGETS:
        return title(value)
    if value in (None, "", ()):
        return WHEN_UNSET.get(name, "none")
    return _as_typed(value)


def parameter_table(run: Run) -> Html:
    """A row for each of the notebook's parameters, with the value that was used."""
    lines = ['<tr class="heading"><th>Parameter</th><th>Value in this run</th></tr>']
    for name in run.parameter_names:
        lines.append(f"<tr><th>{escape(name)}</th><td>{escape(value_used(run, name))}</td></tr>")
    return Html(f'<table class="parameters">{"".join(lines)}</table>')

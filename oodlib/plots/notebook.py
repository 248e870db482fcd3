"""Sentences and sounds in a notebook, shown so that they read alike in Jupyter and the book."""

from collections.abc import Mapping
from html import escape
from typing import Any

import numpy as np
import pandas as pd
import torch
from IPython import display

from oodlib.detectors import methods
from oodlib.hardware import devices
from oodlib.plots import origins
from oodlib.plots.markup import Html
from oodlib.plots.vocabulary import short_path, title
from oodlib.results.claims.wording import substitutions


def say(text: str, *, caption: bool = False, origin: str | None = None) -> None:
    """Show a sentence, usually one with measured numbers in it.

    An `origin` labels it as `show` labels a figure: "Paper", "Recorded", or "Demo" for this run.
    """
    label = origins.label(origin) if origin else ""
    markup = f"<em>{escape(text)}</em>" if caption else escape(text)
    display.display(Html(f"<p>{label}{markup}</p>"))


def compare(name: str, mine: object, library: object, *, tolerance: float = 1e-4) -> None:
    """Say whether what a page's own code gives agrees with the library's. It stops nothing.

    Both are tensors, arrays or numbers. The tolerance is both relative and absolute.
    """
    ours, theirs = _as_doubles(mine), _as_doubles(library)
    if ours.shape != theirs.shape:
        gap = f"in shape: {[*ours.shape]} against {[*theirs.shape]}"
    elif not torch.allclose(ours, theirs, tolerance, tolerance, equal_nan=True):
        gap = f"by up to {(ours - theirs).abs().max():.3g}"
    else:
        say(f"This page's {name} agrees with the library's.")
        return
    say(f"This page's {name} differs from the library's, {gap}. The tables below use this page's.")


def _as_doubles(values: object) -> torch.Tensor:
    if isinstance(values, torch.Tensor):
        return values.detach().cpu().double()
    return torch.tensor(np.array(values, float))


def play(clips: Mapping[str, np.ndarray], rate: int) -> None:
    """Show a named row of players for each entry's waveforms. The sound is in the page."""
    markup = ""
    for name, waveforms in clips.items():
        shown = escape(title(name))
        markup += f"<p>{shown}<br>"
        for waveform in waveforms:
            source = display.Audio(waveform.clip(-1, 1), rate=rate, normalize=False).src_attr()
            markup += f'<audio controls aria-label="{shown}" src="{source}"></audio> '
        markup += "</p>"
    display.display(Html(markup))


def _as_typed(value: object) -> str:
    """A setting as one would type it, but without the start of an absolute path."""
    if value in (None, "", (), []):
        return "not set"
    if isinstance(value, tuple | list):
        return ", ".join(map(_as_typed, value))
    if isinstance(value, type | methods.Variant):
        return methods.name_of(value)
    return title(value) if isinstance(value, float) else short_path(str(value))


def describe(lab: Any) -> None:
    """Say what a run uses, and name every stand-in and every missing set.

    `lab` is from `experiments.configure`. A folded table has the value of each of its parameters.
    """
    settings = lab.settings
    origins.LIVE["name"] = "Demo" if lab.profile == "demo" else "This run"
    say(
        f"This run: profile {lab.profile}, task {title(lab.task_name)}, "
        f"network {_as_typed(settings.network)}, seed {settings.seed}."
        + substitutions(lab.stand_ins)
        + "".join(f" {title(name)} is missing and is left blank." for name in lab.missing)
    )
    chosen = {"task": lab.task_name, "device": devices.choose(settings.device)}
    rows = ""
    for name in lab.parameter_names:
        value = _as_typed(chosen.get(name, getattr(settings, name)))
        rows += f"<tr><th>{escape(name)}</th><td>{escape(value)}</td></tr>"
    if rows:
        table = f'<table class="parameters">{rows}</table>'
        display.display(Html(f"<details><summary>Its parameters</summary>{table}</details>"))


def _seed_counts(rows: pd.DataFrame) -> str:
    """How many seeds there are: for each task, unless all tasks have as many."""
    counts = rows.groupby("task", sort=False)["seed"].nunique()
    in_words = counts.map(lambda count: "one seed" if count == 1 else f"{count} seeds")
    if counts.nunique() == 1:
        return in_words.iloc[0]
    return ", ".join(f"{seeds} on {title(task)}" for task, seeds in in_words.items())


def describe_records(table: pd.DataFrame) -> None:
    """Say where the rows from `experiments.against_paper` come from: seeds and stand-ins."""
    if table.empty:
        return
    previous = ""
    for source, rows in table[table["source"] != "Paper"].groupby("source", sort=False):
        pairs = sorted(" ".join(rows["note"].unique()).split())  # such as "svhn>gtsrb10"
        sentences = substitutions(dict(pair.split(">") for pair in pairs))
        is_repeat = sentences and sentences == previous
        shown = " It has the same stand-ins." if is_repeat else sentences
        say(f"{title(source)}: {_seed_counts(rows)}.{shown}")
        previous = sentences

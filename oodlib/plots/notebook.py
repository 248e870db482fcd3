"""Showing figures and sentences in a notebook, so that they read alike in Jupyter and the book."""

import base64
import io
import json
from collections.abc import Iterable, Mapping
from html import escape

import numpy as np
import pandas as pd
import torch
from matplotlib.figure import Figure

from oodlib.plots import rendering
from oodlib.plots.parameters import Run, parameter_table
from oodlib.plots.tables import Html
from oodlib.plots.vocabulary import title


def say(text: str, *, caption: bool = False) -> None:
    """Show a sentence, usually one with measured numbers in it."""
    from IPython.display import display

    markup = f"<em>{escape(text)}</em>" if caption else escape(text)
    display(Html(f"<p>{markup}</p>"))


def compare(name: str, mine: object, library: object, *, tolerance: float = 1e-4) -> None:
    """Say whether what a page's own code gives agrees with the library's. It stops nothing.

    Both are tensors, arrays or numbers. The tolerance is both relative and absolute.
    """
    ours = torch.as_tensor(mine, dtype=torch.float64, device="cpu").detach()
    theirs = torch.as_tensor(library, dtype=torch.float64, device="cpu").detach()
    if ours.shape != theirs.shape:
        outcome = f"differs from the library's, in shape: {[*ours.shape]} against {[*theirs.shape]}"
    elif torch.allclose(ours, theirs, tolerance, tolerance, equal_nan=True):
        outcome = "agrees with the library's"
    else:
        outcome = f"differs from the library's, by up to {(ours - theirs).abs().max():.3g}"
    say(f"This page's {name} {outcome}. The tables below are made by this page's code.")


def show(figure: Figure, caption: str) -> None:
    """Show a figure on white, with a caption that is also its alternative text."""
    from IPython.display import Image, display

    drawn = rendering.render(figure)
    # Colab has IPython 7, whose Image takes no `alt` argument.
    display(Image(drawn.png, width=drawn.width, metadata={"alt": caption}))
    pieces = f' data-pieces="{json.dumps(drawn.pieces)}"' if drawn.pieces else ""
    display(Html(f"<p{pieces}><em>{escape(caption)}</em></p>"))


def _player(waveform: np.ndarray, rate: int, name: str) -> str:
    import soundfile

    file = io.BytesIO()
    soundfile.write(file, waveform, rate, "PCM_16", format="WAV")
    source = f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"
    return f'<audio controls aria-label="{escape(name)}" src="{source}"></audio> '


def play(clips: Mapping[str, np.ndarray], rate: int) -> None:
    """Show a labelled row of players for each entry's waveforms. The sound is in the page."""
    from IPython.display import display

    lines = []
    for name, waveforms in clips.items():
        players = "".join(_player(waveform, rate, title(name)) for waveform in waveforms)
        lines.append(f"<p>{escape(title(name))}<br>{players}</p>")
    display(Html("".join(lines)))


def substitutions(stand_ins: Mapping[str, str], missing: Iterable[str] = ()) -> str:
    """Sentences that name each stand-in and each missing set. Each starts with a space."""
    sentences = []
    for used in dict.fromkeys(stand_ins.values()):
        wanted = " and ".join(title(name) for name in stand_ins if stand_ins[name] == used)
        sentences.append(f" {title(used)} stands in for {wanted}.")
    for name in missing:
        sentences.append(f" {title(name)} is missing and is left blank.")
    return "".join(sentences)


def describe(lab: Run) -> None:
    """Say what this run uses, and name every stand-in and every missing set.

    A table follows, with the value used for each parameter that was passed to `configure`.
    """
    from IPython.display import display

    settings = lab.settings
    say(
        f"This run: profile {lab.profile}, task {title(lab.task_name)}, "
        f"network {settings.network}, seed {settings.seed}."
        + substitutions(lab.stand_ins, lab.missing)
    )
    if lab.parameter_names:
        display(parameter_table(lab))


def _seed_counts(rows: pd.DataFrame) -> str:
    """How many seeds there are: for each task, unless all tasks have as many."""
    counts = rows.groupby("task", sort=False)["seed"].nunique()
    in_words = counts.map(lambda count: "one seed" if count == 1 else f"{count} seeds")
    if counts.nunique() == 1:
        return in_words.iloc[0]
    return ", ".join(f"{seeds} on {title(task)}" for task, seeds in in_words.items())


def _stand_ins(notes: Iterable[str]) -> dict[str, str]:
    """The stand-ins in the `note` column, which holds pairs such as "svhn>gtsrb10"."""
    pairs = {pair for note in notes for pair in note.split()}
    return dict(pair.split(">") for pair in sorted(pairs))


def describe_records(table: pd.DataFrame) -> None:
    """Say where the rows from `experiments.against_paper` come from: seeds and stand-ins."""
    if table.empty:
        return
    previous = None
    for source, rows in table[table["source"] != "Paper"].groupby("source", sort=False):
        stand_ins = _stand_ins(rows["note"].unique())
        is_repeat = stand_ins and stand_ins == previous
        sentences = " It has the same stand-ins." if is_repeat else substitutions(stand_ins)
        say(f"{source}: {_seed_counts(rows)}.{sentences}")
        previous = stand_ins

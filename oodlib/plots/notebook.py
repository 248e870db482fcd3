"""Showing figures and sentences in a notebook, so that they read alike in Jupyter and the book."""

import base64
import io
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
import PIL.Image
from matplotlib.figure import Figure

from oodlib.plots.tables import Html
from oodlib.plots.vocabulary import title

if TYPE_CHECKING:
    from oodlib.experiments import Lab


def say(text: str, *, caption: bool = False) -> None:
    """Show a sentence, usually one with measured numbers in it."""
    from IPython.display import display

    display(Html(f"<p>{f'<em>{escape(text)}</em>' if caption else escape(text)}</p>"))


def show(figure: Figure, caption: str) -> None:
    """Show a figure on white, with a caption that is also its alternative text."""
    from IPython.display import Image, display

    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=160, facecolor="white", bbox_inches="tight")
    width = round(PIL.Image.open(png).width / 1.6)  # 100 pixels an inch, so all text is one size
    display(Image(png.getvalue(), width=width, alt=caption))
    say(caption, caption=True)


def play(clips: Mapping[str, np.ndarray], rate: int) -> None:
    """Show a labelled row of players for each entry's waveforms. The sound is in the page."""
    import soundfile
    from IPython.display import display

    lines = []
    for name, waves in clips.items():
        players, text = "", escape(title(name))
        for wave in waves:
            file = io.BytesIO()
            soundfile.write(file, wave, rate, "PCM_16", format="WAV")
            source = f"data:audio/wav;base64,{base64.b64encode(file.getvalue()).decode()}"
            players += f'<audio controls aria-label="{text}" src="{source}"></audio> '
        lines.append(f"<p>{text}<br>{players}</p>")
    display(Html("".join(lines)))


def substitutions(stand_ins: Mapping[str, str], missing: Iterable[str] = ()) -> str:
    """Sentences that name each stand-in and each missing set."""
    text = ""
    for used in dict.fromkeys(stand_ins.values()):
        wanted = " and ".join(title(name) for name in stand_ins if stand_ins[name] == used)
        text += f" {title(used)} stands in for {wanted}."
    return text + "".join(f" {title(name)} is missing and is left blank." for name in missing)


def describe(lab: "Lab") -> None:
    """Say what this run uses, and name every stand-in and every missing set."""
    s = lab.settings
    say(
        f"This run: profile {lab.profile}, task {title(lab.task_name)}, network {s.network}, "
        f"seed {s.seed}.{substitutions(lab.stand_ins, lab.missing)}"
    )


def describe_records(table: pd.DataFrame) -> None:
    """Say where the rows from `experiments.against_paper` come from: seeds and stand-ins."""
    for source, rows in table.groupby("source", sort=False) if len(table) else ():
        if source != "Paper":
            pairs = {pair for note in rows["note"].unique() for pair in note.split()}
            counts = rows.groupby("task", sort=False)["seed"].nunique()
            seeds = {task: "one seed" if n == 1 else f"{n} seeds" for task, n in counts.items()}
            each = ", ".join(f"{text} on {title(task)}" for task, text in seeds.items())
            say(
                f"{source}: {each if counts.nunique() > 1 else next(iter(seeds.values()))}."
                + substitutions(dict(pair.split(">") for pair in sorted(pairs)))
            )

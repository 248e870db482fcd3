"""Figures and tables for the book: a DataFrame in, a Figure out.

A chart draws one panel for each source and task in its table, so the same call shows a single
run, or our records beside the paper's numbers. Seeds are averaged where they
differ in nothing else. ``figure.savefig("figure.pdf")`` embeds TrueType fonts.
"""

from oodlib.plots.charts import bars, bubbles, embedding, lines, matrix, scatter
from oodlib.plots.findings import frontier, pool_scatter
from oodlib.plots.listings import source
from oodlib.plots.notebook import compare, describe, describe_records, play, say, show
from oodlib.plots.pictures import contact_sheet, gallery, neighbours, regions
from oodlib.plots.playgrounds import (
    attack_playground,
    coverage_playground,
    moons_playground,
    threshold_playground,
)
from oodlib.plots.scores import histograms, roc
from oodlib.plots.story import story
from oodlib.plots.storyboard import Scene, storyboard
from oodlib.plots.tables import table
from oodlib.plots.verdict_rows import claims, scoreboard
from oodlib.plots.verdicts import tally
from oodlib.plots.vocabulary import title

__all__ = [
    "attack_playground",
    "Scene",
    "bars",
    "bubbles",
    "claims",
    "compare",
    "contact_sheet",
    "coverage_playground",
    "describe",
    "describe_records",
    "embedding",
    "frontier",
    "gallery",
    "histograms",
    "lines",
    "matrix",
    "moons_playground",
    "neighbours",
    "play",
    "pool_scatter",
    "regions",
    "roc",
    "say",
    "scatter",
    "scoreboard",
    "show",
    "source",
    "story",
    "storyboard",
    "table",
    "tally",
    "threshold_playground",
    "title",
]

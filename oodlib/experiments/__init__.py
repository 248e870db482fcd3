"""The book's experiments: a profile's settings in, a tidy table out."""

from oodlib.experiments.claims import verdicts
from oodlib.experiments.comparison import against_paper, own_records
from oodlib.experiments.lab import Lab
from oodlib.experiments.pipelines import pipeline
from oodlib.experiments.running import configure, run

__all__ = ["Lab", "against_paper", "configure", "own_records", "pipeline", "run", "verdicts"]

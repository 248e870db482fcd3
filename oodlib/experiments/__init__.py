"""The book's experiments.

`abbasi`, `song` and `beyond` hold one plain function for each table or figure. It takes networks,
detectors, samples and numbers, and returns a DataFrame. The other names here supply those
arguments from a profile, and find the recorded results.
"""

from oodlib.experiments import abbasi, beyond, song
from oodlib.experiments.running.hardening import hardened_system
from oodlib.experiments.running.lab import Lab
from oodlib.experiments.running.parameters import configure
from oodlib.experiments.running.pipelines import pipeline, systems
from oodlib.experiments.running.playground import playground_detectors
from oodlib.experiments.running.runs import against_paper, run
from oodlib.results.claims import verdicts
from oodlib.results.comparison import own_records
from oodlib.store import cached

__all__ = [
    "Lab",
    "abbasi",
    "against_paper",
    "beyond",
    "cached",
    "configure",
    "hardened_system",
    "own_records",
    "pipeline",
    "playground_detectors",
    "run",
    "song",
    "systems",
    "verdicts",
]

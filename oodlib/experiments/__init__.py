"""The book's experiments.

`abbasi`, `song` and `beyond` hold one plain function for each table or figure. It takes networks,
detectors, samples and numbers, and returns a DataFrame. A chapter's cell calls it with arguments
from a `Lab`, and hands the result to `Lab.save`. The other names here serve those cells.
"""

from oodlib.experiments import abbasi, beyond, song
from oodlib.experiments.lab.hardening import hardened_system
from oodlib.experiments.lab.lab import Lab
from oodlib.experiments.lab.parameters import configure, configure_from
from oodlib.experiments.lab.pipelines import classifier, matched, pipeline, systems
from oodlib.experiments.lab.playground import playground_detectors
from oodlib.experiments.lab.sets import without_noise
from oodlib.experiments.recorded import run
from oodlib.results.claims import verdicts
from oodlib.results.comparison import against_paper, ours, own_records
from oodlib.store import cached

__all__ = [
    "Lab",
    "abbasi",
    "against_paper",
    "beyond",
    "cached",
    "classifier",
    "configure",
    "configure_from",
    "hardened_system",
    "matched",
    "ours",
    "own_records",
    "pipeline",
    "playground_detectors",
    "run",
    "song",
    "systems",
    "verdicts",
    "without_noise",
]

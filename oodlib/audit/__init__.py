"""Your own data and model: ranking outlier sets, auditing detectors, and using one.

`run` is the command ``oodlib audit``, `rank` is ``oodlib rank``, and `score` is ``oodlib score``.
Each argument has the name of the command's option, and error messages call it by that option.
"""

from oodlib.audit.pipeline import run
from oodlib.audit.ranking import Ranking, rank
from oodlib.audit.report import Report
from oodlib.audit.verdicts import score

__all__ = ["Ranking", "Report", "rank", "run", "score"]

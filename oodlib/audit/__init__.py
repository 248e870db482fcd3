"""Your own data and model: ranking outlier sets, and auditing detectors.

`run` is the command ``oodlib audit``, and `rank` is ``oodlib rank``. Each argument has the name of
the command's option, and error messages call it by that option.
"""

from oodlib.audit.auditing import run
from oodlib.audit.ranking import Ranking, rank
from oodlib.audit.report import Report

__all__ = ["Ranking", "Report", "rank", "run"]

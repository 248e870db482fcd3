"""The result of an audit, and its three files: the page, the table and the chosen detector."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import pandas as pd

from oodlib.audit import outputs
from oodlib.audit.measurements import Audit
from oodlib.audit.options import silent
from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text

FILES = ("index.html", "results.csv", "detector.safetensors")


class Report:
    """What `run` found.

    Attributes:
        table: A row for each measurement, with the columns `detector`, `ood_set`, `condition`,
            `metric`, `value`, `n`, `low` and `high`. Rates are fractions.
        detector: The detector to use, fitted and with its threshold.
        detector_name: Its name in `table`.
        cautions: Reasons to trust the results less.
    """

    def __init__(self, table: pd.DataFrame, cautions: tuple[str, ...], audit: Audit) -> None:
        self.table = table
        self.cautions = cautions
        self.detector_name = audit.best
        self.detector = audit.detector
        self._audit = audit

    @property
    def advice(self) -> str:
        """Which detector to use, and at what threshold."""
        doubt = "" if self._audit.plan.has_ood else " It was chosen on built-in sets."
        return f"Use {self.detector_name}, with threshold {self.detector.threshold:.6g}.{doubt}"

    @property
    def summary(self) -> pd.DataFrame:
        """The chosen detector's FPR and OW-TSR, on each set and in each condition."""
        shown = self.table.query("detector == @self.detector_name and metric in ['fpr', 'ow_tsr']")
        return shown.drop(columns="detector").reset_index(drop=True)

    def save(self, folder: str | Path) -> None:
        """Write ``index.html``, ``results.csv`` and ``detector.safetensors``.

        An earlier audit in the folder is moved into a subfolder.
        """
        list(saved([self], Path(folder), silent))


def saved(reports: Iterable[Report], folder: Path, say: Callable[[str], None]) -> Iterator[Report]:
    """The reports of one audit, each written over the one before as it passes."""
    from oodlib.audit import page  # it imports seaborn, which nothing else here needs

    page_file, table_file, detector_file = files = [folder / name for name in FILES]
    with outputs.reserved(page_file, mark='content="oodlib audit"'):
        if not page_file.exists() and any(map(Path.exists, files)):
            raise ValueError(f"{folder} has files by an audit's names. Choose another --out.")
        for number, report in enumerate(reports):
            html = page.render(report, report._audit)
            if number == 0:
                outputs.set_aside(*files)
            with filesystem.atomically(page_file) as scratch:
                scratch.write_bytes(html.encode(errors="replace"))
            names = {name: report.table[name].map(as_text) for name in ("detector", "ood_set")}
            with filesystem.atomically(table_file) as scratch:
                # Excel needs the byte-order mark.
                # A "\r" in a name is quoted if lines end in one.
                report.table.assign(**names).to_csv(
                    scratch,
                    index=False,
                    encoding="utf-8-sig",
                    errors="replace",
                    lineterminator="\r\n",
                )
            report.detector.save(detector_file)
            say(f"Wrote {page_file}")
            yield report
    if command := page.command(report._audit, detector_file):
        say(f"To score new files: {command}")

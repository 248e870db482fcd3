"""The result of an audit, and its three files: the page, the table and the chosen detector."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

import pandas as pd

from oodlib.audit import sets
from oodlib.audit.measuring import Audit
from oodlib.system import filesystem
from oodlib.system.csv_cells import as_text

PAGE = "index.html"
TABLE = "results.csv"
DETECTOR = "detector.safetensors"
MARK = '<meta name="generator" content="oodlib audit">'  # by which we know a page as ours


class Report:
    """What `run` found.

    Attributes:
        table: A row for each measurement, with the columns `detector`, `ood_set`, `condition`,
            `metric`, `value`, `n`, `low` and `high`. Rates are fractions.
        detector: The detector to use, fitted and with its threshold.
        detector_name: Its name in `table`.
        cautions: Reasons to trust the results less.
    """

    def __init__(self, audit: Audit, cautions: Sequence[str]) -> None:
        self._audit = audit
        self.table = pd.DataFrame(audit.rows)
        self.cautions = tuple(cautions)
        self.detector_name = audit.best
        self.detector = audit.fitted[audit.best]
        task = audit.subject.task
        self.detector.preprocessing = {
            "size": task.size,
            "resize": task.resize,
            "sound": asdict(task.sound) if task.sound else None,
            "normalization": audit.subject.classifier.normalization,
            "classes": list(task.train.classes),
        }
        if task.crop < 1:
            self.detector.preprocessing["crop"] = task.crop

    def __repr__(self) -> str:
        return f"Report({len(self.table)} rows; use {self.detector_name})"

    @property
    def advice(self) -> str:
        """Which detector to use, and at what threshold."""
        advice = f"Use {self.detector_name}, with threshold {self.detector.threshold:.6g}."
        if self._audit.plan.has_ood:
            return advice
        return f"{advice} It was chosen on built-in sets, which show little."

    @property
    def summary(self) -> pd.DataFrame:
        """The chosen detector's FPR and OW-TSR, on each set and in each condition."""
        own = self.table[self.table["detector"] == self.detector_name]
        shown = own[own["metric"].isin(["fpr", "ow_tsr"])]
        return shown.drop(columns="detector").reset_index(drop=True)

    def save(self, folder: str | Path) -> None:
        """Write ``index.html``, ``results.csv`` and ``detector.safetensors``.

        An earlier audit in the folder is moved into a subfolder.
        """
        folder = Path(folder)
        check_folder(folder)
        set_aside(folder, sets.silent)
        write(self, folder)


def check_folder(folder: Path) -> None:
    """Refuse a folder in which our file names are taken by anything but an earlier audit."""
    filesystem.check_writable(folder)
    page = folder / PAGE
    if page.is_file() and MARK.encode() in page.read_bytes():
        return
    for path in (page, folder / TABLE, folder / DETECTOR):
        if path.exists():
            raise ValueError(f"{path} exists and is not from an audit. Choose another --out.")


def set_aside(folder: Path, say: sets.Say) -> None:
    """Move an earlier audit's files, which may hold more than this one's, into a new subfolder."""
    earlier = [folder / name for name in (TABLE, DETECTOR, PAGE) if (folder / name).exists()]
    if not earlier:
        return
    number = 1
    while (folder / f"earlier-{number}").exists():
        number += 1
    subfolder = folder / f"earlier-{number}"
    subfolder.mkdir()
    for file in earlier:
        file.rename(subfolder / file.name)
    say(f"Moved the earlier audit to {subfolder}")


def write(report: Report, folder: Path) -> None:
    """Write the three files, over any that are there."""
    from oodlib.audit import page  # it imports matplotlib, which ranking and training do not need

    html = page.render(report._audit, report.cautions, mark=MARK, detector_file=DETECTOR)
    # The page goes first, as it marks the folder as an audit's.
    with filesystem.atomically(folder / PAGE) as scratch:
        scratch.write_bytes(html.encode(errors="replace"))

    table = report.table.copy()
    for column in ("detector", "ood_set"):
        table[column] = table[column].map(as_text)
    with filesystem.atomically(folder / TABLE) as scratch:  # Excel needs the byte-order mark
        table.to_csv(scratch, index=False, encoding="utf-8-sig", errors="replace")

    report.detector.save(folder / DETECTOR)

"""The page of metrics is complete."""

import re

from oodlib.results import records


def test_every_metric_in_our_records_is_defined(root):
    page = (root / "book/metrics.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", page, re.MULTILINE))
    defined = {"missing", *re.findall(r"`(\w+)`", first_cells)}
    recorded = set()
    for folder in root.glob("book/results/*/"):
        for record in records.in_folder(folder):
            recorded.update(record.columns["metric"])
    assert "ow_tsr" in recorded and recorded - defined == set()

"""The page of metrics is complete."""

import re

import pytest

from oodlib.results import records


@pytest.fixture
def defined(root):
    page = (root / "book/metrics.md").read_text("utf-8")
    first_cells = " ".join(re.findall(r"^\| (.*?) \|", page, re.MULTILINE))
    return {"missing", *re.findall(r"`(\w+)`", first_cells)}


def test_every_metric_in_our_records_is_defined(root, defined):
    recorded = set()
    for folder in root.glob("book/results/*/"):
        for record in records.in_folder(folder):
            recorded.update(record.columns["metric"])
    assert "ow_tsr" in recorded and recorded - defined == set()


def test_so_is_every_one_that_a_table_function_names(root, defined):
    source = "".join(file.read_text("utf-8") for file in root.glob("oodlib/experiments/*/*.py"))
    named = set(re.findall(r'rows\.\w+\(\s*"(\w+)"', source))
    assert "ow_tsr" in named and named - defined == set()

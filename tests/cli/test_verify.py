"""``oodlib verify``, with a record of the tiny profile in the place of the book's."""

import json
from pathlib import Path

import pytest

from oodlib.data import loading
from oodlib.experiments import profiles, verification
from oodlib.results import comparison, records
from oodlib.results.reading import having

pytestmark = pytest.mark.usefixtures("warm_store")


@pytest.fixture
def ours(oodlib, tiny, monkeypatch):
    """The path of a record that passes for the book's own. One of its two detectors is checked."""
    text = Path(tiny).read_text("utf-8")
    text = text.replace("[resize]\n", '[resize]\nmethods = ["msp", "energy"]\n')
    Path("small.toml").write_text(text, "utf-8")
    done = oodlib("reproduce", "--profile", "small.toml", "--only", "aliasing", "--out", "book")
    assert done.status == 0, done.err
    small = profiles.load("small.toml")
    monkeypatch.setattr(profiles, "load", lambda _: small)
    monkeypatch.setattr(comparison, "our_folder", lambda: Path("book"))
    monkeypatch.setattr(comparison, "PROFILE", "small")
    part = verification.Part("resize", "aliasing", ["fpr"], {"methods": ["energy"]})
    monkeypatch.setattr(verification, "PARTS", {"resize": part})
    return next(Path("book/small").glob("*.csv"))


def test_it_fails_only_when_the_same_data_gives_other_values(ours, oodlib):
    rows = oodlib("verify", "resize", "--json").rows
    assert list(rows[0]) == ["result", "what", "recorded", "measured", "agrees", "same_data"]
    assert len(rows) == 5 and all(row["recorded"] == row["measured"] for row in rows)

    record = records.read(ours)
    about = {name: record.provenance[name] for name in record.provenance if name != "sha256"}
    wrong = record.table.assign(value=(record.table["value"] + 0.5) % 1)
    records.write(ours, wrong, about)
    done = oodlib("verify", "--json")
    assert done.status == 1 and not any(row["agrees"] for row in json.loads(done.out))

    records.write(ours, wrong, about | {"data": {"crops": ["other"]}})
    done = oodlib("verify")
    assert done.status == 0 and "Your data is not ours" in done.out


@pytest.mark.parametrize("name", verification.PARTS)
def test_each_part_is_of_a_record_whose_values_can_be_told_apart(name, monkeypatch):
    part = verification.PARTS[name]
    ours = records.in_folder(comparison.our_folder() / "thorough", part.table)
    [record] = [
        one
        for one in having(ours, study=part.study, experiment=part.table, task="cifar10")
        if one.seed == 0
    ]
    monkeypatch.setattr(loading, "available", lambda _: True)
    assert part.job(Path(), None).record.name == record.path.name
    assert part.parameters.keys() <= record.provenance["settings"].keys()
    assert set(part.metrics) <= set(record.table["metric"])
    rows = list(verification.compared(record, record, part.metrics))
    assert len(rows) == record.table["metric"].isin(part.metrics).sum()
    origins = record.provenance["networks"].values()
    assert part.parameters or all(origin.endswith(": shipped") for origin in origins)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("resise", "Did you mean 'resize'"), ("abbasi-table2", "train them"), ("resize", "cifar10")],
)
def test_what_it_cannot_check_is_refused_with_the_cause(name, cause, oodlib):
    done = oodlib("verify", name)
    assert done.status == 2 and cause in done.err

"""Which package may import which, read from the source. book/code_map.md draws the same map."""

from graphlib import TopologicalSorter

import pytest

from oodlib.store import code

LIBRARY = {"attacks", "corruptions", "coverage", "data", "detectors", "metrics", "models"}
LIBRARY |= {"nearest_neighbours", "training"}
MAY_IMPORT = {package: LIBRARY for package in LIBRARY} | {
    "store": LIBRARY,
    "results": LIBRARY,
    "plots": LIBRARY | {"results"},
    "experiments": LIBRARY | {"store", "results"},
    "audit": LIBRARY | {"store", "results", "plots"},
    "exercises": set(),
    "publishing": set(),
    "cli": LIBRARY | {"results", "plots", "experiments", "audit", "publishing"},
    "__main__": {"cli"},
}


def package_of(module):
    """The package, or "" for the plumbing that any package may use."""
    name = [*module.split("."), ""][1]
    return "" if name in ("arguments", "hardware", "system", "_common", "_handover") else name


def test_imports_are_found_however_they_are_written(monkeypatch):
    source = b"from . import noise\nfrom ..metrics import auroc\ndef f():\n import oodlib.cli"
    monkeypatch.setitem(code.SOURCES, "oodlib.corruptions.weather", source)
    found = code.imports.__wrapped__("oodlib.corruptions.weather")
    assert found == {"oodlib.corruptions.noise", "oodlib.metrics", "oodlib.cli"}


def test_each_package_imports_only_those_below_it():
    wrong = []
    for module in code.FILES:
        own = package_of(module)
        allowed = {"", own} | (MAY_IMPORT[own] if own else set())
        wrong += [(module, to) for to in code.imports(module) if package_of(to) not in allowed]
    assert wrong == []


@pytest.mark.parametrize("unit", [str, package_of], ids=["modules", "packages"])
def test_there_is_no_import_cycle(unit):
    graph = {}
    for module in code.FILES:
        imported = {unit(other) for other in code.imports(module)}
        graph.setdefault(unit(module), set()).update(imported - {unit(module)})
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)  # a cycle raises


def test_no_table_knows_of_a_lab_a_profile_the_store_or_a_record():
    tables = [f"oodlib.experiments.{name}" for name in ("abbasi", "song", "beyond")]
    barred = ("oodlib.experiments.running", "oodlib.store", "oodlib.results.records")
    assert [module for module in code.with_imports(tables) if module.startswith(barred)] == []

"""Which package may import which, read from the source. book/code_map.md draws the same map."""

import ast
from graphlib import TopologicalSorter
from pathlib import Path

ROOT = Path(__file__).parents[1]
PLUMBING = {"arguments", "hardware", "system"}
LIBRARY = {"attacks", "corruptions", "coverage", "data", "detectors", "metrics", "models"}
LIBRARY |= {"nearest_neighbours", "training"}
MAY_IMPORT = dict.fromkeys(LIBRARY, LIBRARY) | {
    "store": LIBRARY,
    "results": LIBRARY,
    "plots": LIBRARY | {"results"},
    "experiments": LIBRARY | {"store", "results", "publishing"},
    "audit": LIBRARY | {"store", "results", "plots", "experiments"},
    "cli": LIBRARY | {"results", "plots", "experiments", "audit", "publishing"},
    "__main__": {"cli"},
}


def imports(file):
    """The dotted names below oodlib that a file imports."""
    names = []
    for node in ast.walk(ast.parse(file.read_bytes())):
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            names += [f"{node.module}.{alias.name}" for alias in node.names]
    return [name.removeprefix("oodlib.") for name in names if name.startswith("oodlib.")]


def test_each_package_imports_only_those_below_it():
    graph = {}
    for file in (ROOT / "oodlib").rglob("*.py"):
        own = file.relative_to(ROOT).parts[1].removesuffix(".py")
        graph.setdefault(own, set()).update({name.split(".")[0] for name in imports(file)} - {own})
    assert "data" in graph["detectors"]
    for own, imported in graph.items():
        assert imported <= PLUMBING | MAY_IMPORT.get(own, set()), own
    list(TopologicalSorter(graph).static_order())  # a cycle raises


def test_no_table_knows_of_a_lab_a_profile_the_store_or_a_record():
    barred = ("experiments.lab", "experiments.profiles", "store", "results.records")
    for package in ("abbasi", "song", "beyond"):
        for file in (ROOT / "oodlib/experiments" / package).glob("*.py"):
            assert not [name for name in imports(file) if name.startswith(barred)], file

"""A program written against a release keeps working. interface.json pins that of 96bafe4."""

import json
import runpy
from pathlib import Path

import pytest

RELEASED = json.loads(Path(__file__).with_name("interface.json").read_bytes())
POSITIONAL = ("POSITIONAL_ONLY", "POSITIONAL_OR_KEYWORD")


@pytest.fixture(scope="module")
def today():
    return runpy.run_path(str(Path(__file__).with_name("interface.py")))


def breaks(old, new):
    """Whether some call that fitted the `old` arguments would not mean the same with the `new`."""
    in_order = [argument for argument in old if argument[1] in POSITIONAL]
    added = [argument for argument in new if argument not in old]
    required = [name for name, kind, default in added if default is None and "VAR" not in kind]
    kept = all(argument in new for argument in old)
    return not kept or new[: len(in_order)] != in_order or bool(required)


def test_the_comparison_knows_a_break_from_an_addition():
    x, y = ["x", "POSITIONAL_OR_KEYWORD", None], ["y", "POSITIONAL_OR_KEYWORD", "1"]
    assert not breaks([x], [x, y])
    assert breaks([x, y], [x]) and breaks([x, y], [y, x]) and breaks([], [x])
    assert breaks([x, y], [x, ["y", "POSITIONAL_OR_KEYWORD", "2"]])


def test_every_name_is_there_and_takes_the_same_arguments(today):
    names = today["names"]()
    assert [name for name in RELEASED["names"] if name not in names] == []
    called = {name: arguments for name, arguments in RELEASED["names"].items() if arguments}
    assert [name for name, arguments in called.items() if breaks(arguments, names[name])] == []


def test_every_flag_is_there_with_its_default(today):
    flags = today["flags"]()
    # Without --profile, claims reads the strongest records, which in that release were laptop's.
    expected = RELEASED["flags"] | {"oodlib claims --profile": [None, False, "None"]}
    # An audit no longer has to be given these two.
    expected["oodlib audit --ood"] = [None, False, "None"]
    expected["oodlib audit --out"] = [None, False, "audit"]
    assert {flag: flags.get(flag) for flag in expected} == expected
    commands = {flag.rpartition(" ")[0] for flag in RELEASED["flags"]}
    for flag, (_, required, _) in flags.items():
        if flag not in RELEASED["flags"] and flag.rpartition(" ")[0] in commands:
            assert not required, flag


def test_every_notebook_parameter_and_setting_is_there(today):
    parameters = today["notebook_parameters"]()
    assert {name: parameters.get(name) for name in RELEASED["notebooks"]} == RELEASED["notebooks"]
    assert set(RELEASED["settings"]) <= set(today["settings"]())

from pathlib import Path

import pytest

from oodlib.publishing import notebooks

pytestmark = pytest.mark.usefixtures("book")
START = "format: jb-book\nroot: notebooks/one\n"


@pytest.mark.parametrize(
    "rest, expected",
    [
        ("chapters:\n# - file: notebooks/two\n- file: notebooks/three", ["three"]),
        ("chapters:\n- file: notebooks/three  # and then notebooks/two", ["three"]),
        ("chapters:\n- file: notebooks/three\n  title: Unlike notebooks/two", ["three"]),
        ("chapters: [{file: 'notebooks/two'}, {file: notebooks/three.ipynb}]", ["two", "three"]),
        (
            "chapters:\n- file: book/page\n  sections:\n  - file: notebooks/two\n"
            "- file: notebooks/three\n- url: https://example.org",
            ["two", "three"],
        ),
        ("parts:\n- caption: A\n  chapters:\n#  - file: notebooks/two", []),
        ("chapters:\n- file: notebooks/two\n- glob: notebooks/t*", ["two", "three"]),
        ("chapters:\n- glob: notebooks/*", ["part-2.1", "three", "two"]),
        ("chapters:\n- glob: '*'", []),
    ],
)
def test_the_chapters_are_those_that_the_yaml_lists(rest, expected):
    Path("_toc.yml").write_text(START + rest)
    assert notebooks.names() == ["one", *expected]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows(encoding):
    text = START + "chapters:\n- file: notebooks/two\n  title: Café\n"
    Path("_toc.yml").write_text(text, encoding, newline="\r\n")
    assert notebooks.names() == ["one", "two"]


@pytest.mark.parametrize(
    "text, cause",
    [
        (START + "chapters:\n\t- file: notebooks/two", "line 4"),
        (START + "chapters:\n- notebooks/two", "not a mapping"),
        (START + "chapters:\n- fle: notebooks/two", "does not contain one of"),
        (START + "title: Café", "utf-8"),
        (START + "parts:\n- caption: A\n  chapters:\n#  - file: x", "non-empty list"),
    ],
)
@pytest.mark.parametrize("command", ["build", "init class --student"])
def test_a_broken_file_is_named_with_the_cause(oodlib, command, text, cause):
    Path("_toc.yml").write_text(text, "cp1252")
    done = oodlib(*command.split())
    assert done.status == 2
    assert "_toc.yml" in done.err and cause in done.err


def test_a_notebook_outside_the_contents_is_found_by_name_but_not_handed_out(oodlib):
    for name in ("part-2.1", "part-2.1.ipynb", "notebooks/part-2.1"):
        assert notebooks.read(name).cells[0].source == "# part-2.1"
    assert "Did you mean 'three'" in oodlib("run", "thre").err
    oodlib("init", "class", "--student")
    assert [file.name for file in Path("class/notebooks").iterdir()] == ["one.ipynb"]

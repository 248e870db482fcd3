from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from oodlib.publishing import pages


def staged(**tags_by_source):
    cells = [
        new_code_cell(source, metadata={"tags": tags}) for source, tags in tags_by_source.items()
    ]
    notebook = new_notebook(cells=[new_markdown_cell("title"), *cells])
    pages.stage(notebook, "links", left_out=())
    return {cell["source"]: cell["metadata"] for cell in notebook.cells}


def test_the_parameters_are_folded_under_the_set_up():
    cells = staged(
        parameters=["parameters", "hide-input"],
        injected=["injected-parameters"],
        setup=["hide-input", "setup"],
        source=["source", "hide-output"],
    )
    assert list(cells) == ["title", "links", "injected", "setup", "parameters", "source"]
    assert "remove-cell" in cells["injected"]["tags"]
    assert [list(cells[name]["mystnb"].values()) for name in ("setup", "parameters", "source")] == [
        ["Show the set-up", "Hide the set-up"],
        ["Show the parameters", "Hide the parameters"],
        ["Show the function's source", "Hide the source"],
    ]


def test_a_notebook_without_those_tags_keeps_its_order_and_prompts():
    cells = staged(parameters=["parameters"], drawing=["hide-input"])
    assert list(cells) == ["title", "links", "parameters", "drawing"]
    assert not any("mystnb" in metadata for metadata in cells.values())
    assert list(staged(code=[])) == ["title", "code", "links"]


def test_only_links_to_pages_that_are_left_out_become_text():
    text = "[A\nb](../notebooks/two.ipynb#part), [C](two.md), [D](https://example.org/two.ipynb)"
    expected = "A\nb, [C](two.md), [D](https://example.org/two.ipynb)"
    assert pages.unlinked(text, "book", {"notebooks/two"}) == expected

from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from oodlib.publishing import pages


def staged(**tags_by_source):
    cells = [
        new_code_cell(source, metadata={"tags": tags}) for source, tags in tags_by_source.items()
    ]
    notebook = new_notebook(cells=[new_markdown_cell("title"), *cells])
    pages.stage(notebook, "links", left_out=())
    return {cell["source"]: cell["metadata"] for cell in notebook.cells}


def test_a_fold_says_what_it_holds_and_the_values_used_need_no_unfolding():
    cells = staged(
        parameters=["parameters", "hide-input"],
        injected=["injected-parameters"],
        setup=["hide-input", "setup"],
        describe=["hide-input", "describe"],
        drawing=["hide-input"],
    )
    assert list(cells) == [
        "title",
        "links",
        "parameters",
        "injected",
        "setup",
        "describe",
        "drawing",
    ]
    assert cells["injected"]["tags"] == ["remove-cell"]
    assert cells["describe"]["tags"] == ["remove-input"]
    assert list(cells["setup"]["mystnb"].values()) == ["Show the set-up", "Hide the set-up"]
    assert "mystnb" not in cells["drawing"]


def test_a_page_without_parameters_offers_its_notebook_at_the_end():
    assert list(staged(code=[])) == ["title", "code", "links"]


def test_only_links_to_pages_that_are_left_out_become_text():
    text = "[A\nb](../notebooks/two.ipynb#part), [C](two.md), [D](https://example.org/two.ipynb)"
    expected = "A\nb, [C](two.md), [D](https://example.org/two.ipynb)"
    assert pages.unlinked(text, "book", {"notebooks/two"}) == expected

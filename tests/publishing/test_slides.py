"""Which cells share a slide, in the deck that nbconvert makes of a handout."""

from pathlib import Path

import jupytext
import nbformat
from bs4 import BeautifulSoup
from nbconvert import SlidesExporter
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from oodlib.publishing import handouts, notebooks, slides


def prose(text, *tags):
    return new_markdown_cell(text, metadata={"tags": list(tags)})


def code(text, *tags):
    return new_code_cell(text, metadata={"tags": list(tags)})


def grouped(*cells):
    """The source of each slide's cells."""
    groups = []
    for cell in slides.marked(list(cells))[:-1]:
        kind = cell.metadata.slideshow["slide_type"]
        if kind == "slide":
            groups.append([])
        if kind != "skip":
            groups[-1].append(cell.source)
    return groups


def test_a_slide_starts_at_each_heading_passage_and_figure():
    assert grouped(
        prose("# Title\n\nA question.\n\n## Idea\n\n### Part\n\nA formula."),
        code("seed = 0", "parameters"),
        code("lab = configure_from(globals())", "hide-input", "setup"),
        code("def loss(): ...", "setup"),
        code("table = f()", "table:attack"),
        prose("A figure."),
        code("plots.show(a)", "hide-input"),
        code("plots.table(b)", "hide-input"),
        prose("What the table shows."),
        prose("Housekeeping.", "no-slide"),
    ) == [
        ["# Title\n\nA question."],
        ["## Idea", "### Part\n\nA formula.", "def loss(): ..."],
        ["table = f()"],
        ["A figure."],
        ["plots.show(a)"],
        ["plots.table(b)"],
        ["What the table shows."],
    ]


def test_a_result_is_not_on_the_slide_that_asks_for_a_prediction():
    assert grouped(
        prose("**1. Predict.**"),
        prose("*Your prediction:*", "answer"),
        code("plots.say(1)", "result"),
        prose("**2. Write.**"),
        code("def f(): ...", "stub"),
        code("check_f(f)", "check"),
        code("if check_f.passed:\n    plots.say(2)", "result"),
    ) == [["**1. Predict.**"], ["plots.say(1)"], ["**2. Write.**", "def f(): ..."]]


def test_each_quiz_question_has_a_slide_and_the_first_is_under_the_heading():
    questions = [prose(f"**{number}.** Why?", "quiz") for number in (1, 2)]
    assert grouped(prose("## Quiz"), *questions) == [["## Quiz", "**1.** Why?"], ["**2.** Why?"]]


def test_a_slide_repeats_its_heading_and_a_comment_in_a_listing_is_none():
    text = "### The `best` $k$\n\n```sh\nls\n\n# once\n```"
    first, second, _ = slides.marked([prose(text), prose("More.")])
    assert first.source == text
    assert second.metadata.slideshow["data"] == {"heading": "The best k"}


def test_a_teachers_marks_are_kept_and_marking_twice_changes_nothing():
    aside = code("%time f()")
    aside.metadata["slideshow"] = {"slide_type": "fragment"}
    once = handouts.for_students(new_notebook(cells=[prose("## A\n\nB\n\n## C\n\nD"), aside]), "")
    assert once.cells[-2].metadata.slideshow["slide_type"] == "fragment"
    twice = handouts.for_students(once, "")
    assert [(cell.source, cell.metadata) for cell in twice.cells] == [
        (cell.source, cell.metadata) for cell in once.cells
    ]


def test_nbconvert_makes_a_deck_with_a_heading_on_every_slide_and_no_solution(root):
    chapter = jupytext.read(root / "notebooks/own_method.py")
    handout = handouts.for_students(chapter, "")
    handouts.write(handout, Path("handout.ipynb"))
    handout = nbformat.read("handout.ipynb", 4)
    nbformat.validate(handout)
    html, _ = SlidesExporter().from_notebook_node(handout)
    deck = BeautifulSoup(html, "html.parser").select(".slides section section")
    assert len(deck) > 15
    assert all(slide.get("data-heading") or slide.select("h1, h2, h3") for slide in deck)
    assert [len(slide.select("details")) for slide in deck[-3:]] == [3, 3, 3]
    assert deck[-1].select("style") and deck[-1].select("script")

    text = "".join(slide.get_text() for slide in deck)
    for cell in chapter.cells:
        if cell.cell_type == "code" and {"stub", "solution"} & set(notebooks.tags(cell)):
            assert (cell.source in text) == ("stub" in notebooks.tags(cell))

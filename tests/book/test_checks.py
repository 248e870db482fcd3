"""Every check fails on its stub and passes on its solution, as the built pages show.

A chapter runs each check twice: after the stub, and after the solution. These tests read the
verdicts from the build that all book tests share. tests/publishing/test_exercises.py is the quick
version, which runs the checks without their chapters.
"""

import re

import jupytext
import nbformat
import pytest

from oodlib.publishing import contents

pytestmark = pytest.mark.book


@pytest.fixture(scope="module")
def chapters(root):
    """The cells of each notebook in the contents, by the name of its page."""
    pages = [page for page in contents.listed(root) if page.startswith("notebooks/")]
    return {page: jupytext.read(root / f"{page}.py").cells for page in pages}


def tagged(cells, tag):
    return [cell.source for cell in cells if tag in cell.metadata.get("tags", [])]


def test_every_check_fails_on_its_stub_and_passes_on_its_solution(site, chapters):
    assert any(tagged(cells, "stub") for cells in chapters.values())
    for page, cells in chapters.items():
        html = (site.folder / f"{page}.html").read_text("utf-8")
        verdicts = re.findall(r'data-check="(\w+)"', html)
        assert verdicts == ["unfinished", "passed"] * len(tagged(cells, "stub")), page


def test_each_chapter_offers_a_handout_with_its_stubs_and_without_its_solutions(site, chapters):
    for page, cells in chapters.items():
        if not tagged(cells, "stub"):
            continue
        assert f"{page}-handout.ipynb" in (site.folder / f"{page}.html").read_text("utf-8")
        handout = nbformat.read(site.folder / "_sources" / f"{page}-handout.ipynb", 4).cells
        assert tagged(handout, "stub") == tagged(cells, "stub")
        assert not tagged(handout, "solution") and len(tagged(handout, "install")) == 1


def test_a_quiz_answer_is_hidden_until_it_is_chosen(site, browser):
    page = browser.new_page()
    page.goto((site.folder / "notebooks/own_method.html").as_uri())
    options = page.locator("#quiz details")
    assert options.count() >= 9
    for option in options.all():
        assert not option.locator("p").is_visible()
        option.locator("summary").press("Enter")
        assert option.locator("p").inner_text().startswith(("Yes. ", "No. "))
    page.close()

"""Small books, and what a change or a failure does to their build. tests/book builds ours."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from oodlib.publishing import stamps
from oodlib.system import filesystem

CHAPTER = """\
# %% [markdown]
# # One
# See [the second](two.ipynb) and [the reference](../book/api.md).

# %% tags=["parameters", "hide-input"]
seed = 0

# %% tags=["hide-input", "setup"]
print("values", "used")

# %% tags=["source", "hide-output"]
from oodlib import metrics, plots

plots.source(metrics.auroc)
"""
API = (
    "# API\n[Two](../notebooks/two.ipynb)\n```{eval-rst}\n.. autofunction:: oodlib.data.load\n```\n"
)


def test_publishing_needs_no_torch():
    script = "import sys, oodlib.publishing.building; sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_a_notebook_is_stale_after_new_data_but_not_after_bytecode():
    notebook = Path("chapter.py")
    notebook.write_text("# %%\ntask = 'mine'\n")
    Path("mine").mkdir()
    before = stamps.of_notebook(notebook, {}, "")
    Path("mine/module.pyc").touch()
    assert stamps.of_notebook(notebook, {}, "") == before
    Path("mine/new.png").touch()
    assert stamps.of_notebook(notebook, {}, "") != before


def test_init_never_overwrites(oodlib):
    assert oodlib("init", "mine").status == 0
    Path("mine/notebooks/rejection.py").write_text("my edits")
    assert oodlib("init", "mine").status == 2
    assert Path("mine/notebooks/rejection.py").read_text() == "my edits"


@pytest.mark.book
def test_a_book_with_folded_cells_source_links_and_a_chapter_commented_out(oodlib, book):
    Path("notebooks/one.py").write_text(CHAPTER)
    Path("notebooks/two.py").write_text("# %%\n1 / 0\n")
    Path("book/api.md").write_text(API)
    with Path("_toc.yml").open("a") as contents:
        contents.write("chapters:\n# - file: notebooks/two\n- file: book/api\n")
    done = oodlib("build", "--seed", 1, "--out", "site")
    assert done.status == 0, done.err

    page = Path("site/notebooks/one.html").read_text("utf-8")
    texts = ["See the second and <a", "Show the parameters", "Show the set-up", "values used"]
    places = [page.index(text) for text in texts]
    assert places == sorted(places)
    source = page[page.index("Hide the source") :]
    assert "highlight-python" in source and '<span class="nf">auroc</span>' in source

    api = Path("site/book/api.html").read_text("utf-8")
    assert 'href="../_modules/oodlib/data/loading.html#load"' in api
    assert 'id="load"' in Path("site/_modules/oodlib/data/loading.html").read_text("utf-8")


@pytest.mark.book
def test_a_failed_notebook_is_never_published(oodlib, book):
    notebook, page = Path("notebooks/one.py"), Path("_build/book/notebooks/one.html")
    notebook.write_text("# %% [markdown]\n# # One\n# %%\nimport uuid\n# %%\nuuid.uuid4().hex\n")
    assert "Running 1 of 1: one" in oodlib("build").err
    [executed], good = (filesystem.cache_folder() / "notebooks").iterdir(), page.read_text("utf-8")
    assert re.search("'([0-9a-f]{32})'", executed.read_text("utf-8"))[1] in good  # it ran once
    assert oodlib("build").err == ""

    notebook.write_text(notebook.read_text() + "\n# %%\n1 / 0\n")
    for _ in range(2):
        done = oodlib("build")
        assert done.status == 1 and "ZeroDivisionError" in done.err
    notebook.write_text("# %% [markdown]\n# # One\n# [Nowhere](nowhere.md)\n\n# %%\n1\n")
    assert "nowhere" in oodlib("build").err
    assert page.read_text("utf-8") == good


@pytest.mark.book
def test_a_page_follows_an_edit_to_a_module_that_its_module_imports(oodlib, book):
    Path("notebooks/one.py").write_text("# %% [markdown]\n# # One\n# %%\nimport mine\nmine.N * 3\n")
    Path("mine.py").write_text("from helper import N\n")
    for number in (1111, 22222):
        Path("helper.py").write_text(f"N = {number}\n")
        assert oodlib("build").status == 0
        assert str(3 * number) in Path("_build/book/notebooks/one.html").read_text("utf-8")


BARS = """\
# %% [markdown]
# # One

# %% tags=["parameters"]
profile = "demo"

# %%
import sys

from tqdm import tqdm

print("The", "terms", file=sys.stderr)
list(tqdm(range(3), desc="Count" + "ing", leave=False))
"""


@pytest.mark.book
@pytest.mark.parametrize("profile", ["demo", "laptop"])
def test_a_build_shows_terms_and_on_real_data_bars_but_its_pages_hold_neither(
    oodlib, book, monkeypatch, profile
):
    monkeypatch.delenv("TQDM_DISABLE")
    Path("notebooks/one.py").write_text(BARS)
    jobs = ("--jobs", 2) if profile == "demo" else ()
    done = oodlib("build", "--profile", profile, "--out", "site", *jobs)
    assert done.status == 0, done.err
    assert "The terms" in done.err and ("Counting" in done.err) == (profile == "laptop")
    page = Path("site/notebooks/one.html").read_text("utf-8")
    assert "[0, 1, 2]" in page and "Counting" not in page and "The terms" not in page

"""The lines on the Teaching page, typed as they stand into a shell that has no oodlib.

Nothing is downloaded. Git is told that the page's address means a local repository, pip is given
no index, and the new environment borrows every package but oodlib from the one that runs the tests.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import time
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import jupytext
import pytest
from bs4 import BeautifulSoup

pytestmark = pytest.mark.book

ADDRESS = "https://github.com/OWNER/NAME"
SOURCES = "pyproject.toml README.md LICENSE _config.yml _toc.yml oodlib book notebooks"
PATIENCE = 600  # seconds
SERVER = {
    "ServerApp": {"ip": "127.0.0.1", "allow_root": True},
    "LabApp": {
        "open_browser": False,
        "news_url": None,
        "check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "extension_manager": "readonly",
    },
}


def lines_under(heading, root):
    """The lines of the first shell listing in a section of the page."""
    page = (root / "book/teaching.md").read_text("utf-8")
    section = re.sub(r"^> ?", "", page.split(f"## {heading}\n")[1], flags=re.MULTILINE)
    return re.search(r"```sh\n(.*?)\n```", section, re.DOTALL)[1].splitlines()


def commit_sources(root, repository):
    """Commit the working tree's sources to a new repository."""
    author = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    git = ["git", f"--git-dir={repository}", f"--work-tree={root}", *author]
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    subprocess.run([*git, "add", *SOURCES.split()], cwd=root, check=True)
    subprocess.run([*git, "commit", "--quiet", "--no-gpg-sign", "-m", "Sources"], check=True)


def borrow_packages(folder):
    folder.mkdir()
    for package in Path(sysconfig.get_path("purelib")).iterdir():
        if "oodlib" not in package.name:
            (folder / package.name).symlink_to(package)


@pytest.fixture(scope="module")
def student(root, tmp_path_factory):
    """A home folder in which all the lines but the last have been typed."""
    home = tmp_path_factory.mktemp("student")
    commit_sources(root, home / "oodlib.git")
    borrow_packages(home / "borrowed")
    (home / ".jupyter").mkdir()
    (home / ".jupyter/jupyter_server_config.json").write_text(json.dumps(SERVER))
    (home / "bin").mkdir()
    (home / "bin/python3").symlink_to(Path(sys.executable).resolve())
    (home / "bin/git").symlink_to(shutil.which("git"))
    env = {
        "HOME": home,
        "PATH": f"{home / 'bin'}:{os.defpath}",
        "PYTHONPATH": home / "borrowed",
        "JUPYTER_PATH": Path(sys.prefix, "share/jupyter"),
        "JUPYTERLAB_DIR": Path(sys.prefix, "share/jupyter/lab"),
        "JUPYTER_RUNTIME_DIR": home / "runtime",
        "GIT_ALLOW_PROTOCOL": "file",
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{(home / 'oodlib.git').as_uri()}.insteadOf",
        "GIT_CONFIG_VALUE_0": ADDRESS,
        "PIP_CONFIG_FILE": os.devnull,
        "PIP_NO_INDEX": "1",
        "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one backwards: 0 turns isolation off
        "OMP_NUM_THREADS": "1",
    }

    def shell(*lines):
        command = ["bash", "-ec", "\n".join(lines)]
        return subprocess.Popen(command, cwd=home, env=env)

    *install, start = lines_under("What to send to students", root)
    assert shell("python3 -c 'import oodlib' 2>/dev/null").wait() == 1
    assert shell(*install).wait() == 0
    activate = install[1]
    return SimpleNamespace(
        home=home, start=start, type=lambda line: shell(activate, f"exec {line}")
    )


@contextmanager
def jupyterlab(student):
    """Type the last line, and give the address and token of the server that it starts."""
    process = student.type(student.start)
    try:
        deadline = time.monotonic() + PATIENCE
        # The server writes this page once the file that describes it is complete.
        while not (student.home / f"runtime/jpserver-{process.pid}-open.html").exists():
            assert process.poll() is None and time.monotonic() < deadline
            time.sleep(0.2)
        yield json.loads((student.home / f"runtime/jpserver-{process.pid}.json").read_bytes())
    finally:
        process.terminate()
        process.wait()


def first_tagged(root, tag):
    cells = jupytext.read(root / "notebooks/two_moons.py").cells
    code = [cell for cell in cells if cell.cell_type == "code"]
    return next(cell.source for cell in code if tag in cell.metadata.get("tags", []))


def test_a_student_runs_the_first_handout_and_solves_its_exercise(student, browser, root):
    settings = student.home / ".jupyter/lab/user-settings/@jupyterlab/notebook-extension"
    settings.mkdir(parents=True)
    # Otherwise JupyterLab draws only the cells that are in sight.
    (settings / "tracker.jupyterlab-settings").write_text('{"windowingMode": "none"}')

    with jupyterlab(student) as server, browser.new_page() as page:
        page.set_default_timeout(PATIENCE * 1000)
        page.goto(f"{server['url']}lab/tree/notebooks/two_moons.ipynb?token={server['token']}")
        page.get_by_text("| Idle").wait_for()
        page.get_by_role("menuitem", name="Run", exact=True).click()
        page.locator(".lm-Menu").get_by_text("Run All Cells", exact=True).click()
        verdict = page.locator("[data-check], .jp-OutputArea .ansi-red-fg").first  # or a traceback
        assert verdict.inner_text().startswith("Not yet.")

        definition = first_tagged(root, "stub").splitlines()[0]
        solution, _, _ = first_tagged(root, "solution").rpartition("\n")  # without `require`
        editor = page.locator(".jp-CodeCell .cm-content", has_text=definition).first
        editor.click()
        page.keyboard.press("ControlOrMeta+a")
        page.keyboard.insert_text(solution)
        page.keyboard.press("Shift+Enter")
        page.keyboard.press("Shift+Enter")  # the check is the next cell
        assert "Correct." in page.locator("[data-check=passed]").inner_text()


def test_a_teacher_turns_the_unsolved_handout_into_slides(student, root):
    [line] = lines_under("Slides", root)
    assert student.type(line).wait() == 0
    html = (student.home / "class/notebooks/two_moons.slides.html").read_text("utf-8")
    slides = BeautifulSoup(html, "html.parser").select(".slides section section")
    figures = [len(slide.select(".jp-RenderedImage img")) for slide in slides]
    assert len(slides) > 15 and sum(figures) >= 3 and max(figures) == 1

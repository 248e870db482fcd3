"""Every fenced `python` and `sh` example of the README and the manual, in the order of its page.

A page is read as a reader would type it: in one folder, with one Python session. The tables below
say how an example is cut down to size. A shell line that none of them knows fails the test.
"""

import linecache
import re
import shlex
import textwrap
from functools import partial
from importlib import import_module
from pathlib import Path

import pytest

from oodlib import cli
from oodlib.publishing import cells, notebooks

ROOT = Path(__file__).parents[2]
FENCE = re.compile(r"^( *)```(python|sh)\n(.*?)^\1```", re.MULTILINE | re.DOTALL)

#: What takes the place of a word that would need a download, or hours.
STAND_INS = {
    "cifar10": "digits",
    "cifar100": "letters",
    "densenet100-cifar10": "tiny-cnn",
}
#: Likewise, for those that take a moment to set up: the fixture, and what it gives.
SERVED = {
    "laptop": ("profile", str),
    "thorough": ("profile", str),
    "paper": ("profile", str),
    "facebook/dinov2-small": ("saved_models", lambda folder: (folder / "dino").as_posix()),
    "tcp://127.0.0.1:8786": ("scheduler", str),
}
#: The options that a command is given, each unless the line has the option named before it.
SMALLER = {
    "audit": {
        "--model": "--network tiny-cnn --size 28",
        "--limit": "--limit 20 --conditions clean",
    },
    "rank": {"--model": "--network tiny-cnn --size 28 --epochs 1"},
    "train": {"--epochs": "--epochs 1"},
    "reproduce": {"--only": "--only moons"},
    "run": {"profile": "-p profile laptop"},
}
#: The arguments that a function is given, unless the example has its own.
SMALLER_CALLS = {
    "training.train": "epochs=1",
    "song.attack_table": "lambdas=[1]",
    "audit.run": "network='tiny-cnn', limit=20",
    "audit.rank": "network='tiny-cnn'",
}
#: The starts of the lines that are only parsed, and why.
NOT_RUN = {
    "oodlib build": "tests/book builds the book, from the wheel",
    "oodlib verify": "it needs the real data; tests/cli/test_verify.py runs it on a tiny record",
    "oodlib check": "tests/devices/test_check.py runs it",
    "oodlib data fetch": "it downloads; tests/data tries that on a server of its own",
    "dask ": "it never ends; the fixture `scheduler` takes its place",
    "python -m pip install": "it downloads; .ci/run and tests/book/test_teaching.py install",
    "python -m pytest": "it runs these tests",
    "python tests/benchmarks/": "it takes minutes; test_agreement.py runs the works at tiny size",
    "git worktree add": "it changes the clone",
    "python3 -m venv": "tests/book/test_teaching.py types it",
    "source ood-env": "tests/book/test_teaching.py types it",
    "python -m jupyterlab": "tests/book/test_teaching.py types it",
    "python -m nbconvert": "tests/book/test_teaching.py types it",
    "export": "it only sets variables",
    "for gpu in": "it only repeats the line below",
    "done": "it ends that loop",
}
#: Likewise for Python: an example that holds one of these is only compiled.
NOT_EXECUTED = {"SLURMCluster": "it needs a SLURM cluster"}


def examples(page):
    """The language and the text of each example, also of one in a quotation or a list."""
    text = re.sub(r"^> ?", "", (ROOT / page).read_text("utf-8"), flags=re.MULTILINE)
    return [(language, textwrap.dedent(code)) for _, language, code in FENCE.findall(text)]


def commands(script):
    """The words of each command, without a final & or what comes before the program's name."""
    for line in re.split(r"\n| && ", script.replace("\\\n", " ")):
        line = re.sub(r"^\s*(time |[A-Z_]+=\S+ )*|&\s*$", "", line)
        if words := shlex.split(line, comments=True):
            yield words


PAGES = ["README.md", *(f"book/{file.name}" for file in sorted(ROOT.glob("book/*.md")))]


@pytest.fixture
def stand_in(request):
    def of(word):
        if word in SERVED:
            fixture, as_text = SERVED[word]
            return as_text(request.getfixturevalue(fixture))
        return STAND_INS.get(word, word)

    return of


def parse(words):
    """Check what can be checked of a line without running it."""
    if words[0] == "oodlib":
        cli._parser().parse_args(words[1:])
    elif words[0] == "dask":
        import_module(f"distributed.cli.dask_{words[1]}").main.make_context("dask", words[2:])
    for word in words:
        assert not word.startswith("tests/") or (ROOT / word).exists()


def cut_down(words):
    """The arguments of an oodlib command, at tiny size."""
    _, command, *rest = words
    for unless, options in SMALLER.get(command, {}).items():
        if unless not in rest:
            rest += shlex.split(options)
    if "facebook/dinov2-small" in rest:  # its stand-in is a folder, so not known to be public
        rest += ["--unseen"] if command == "audit" else []
    if command == "run" and "--only" not in rest:  # tests/chapters runs each chapter whole
        rest += ["--only", cells.tables(cells.read(notebooks.find(rest[0])))[0]]
    return [command, *rest]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)])
def test_a_pages_examples_run(page, make_files, oodlib, stand_in):
    make_files(" ".join(code for _, code in examples(page)))
    session = {"__name__": "__main__", "partial": partial}
    for number, (language, code) in enumerate(examples(page), start=1):
        if language == "python":
            code = re.sub(r'(?<=")[\w/-]+(?=")', lambda word: stand_in(word[0]), code)
            for function, arguments in SMALLER_CALLS.items():
                code = code.replace(f"{function}(", f"partial({function}, {arguments})(")
            name = f"<{page}, example {number}>"
            linecache.cache[name] = (0, None, code.splitlines(True), name)  # as IPython does
            compiled = compile(code, name, "exec")
            if not any(word in code for word in NOT_EXECUTED):
                exec(compiled, session)
            continue
        for words in commands(code):
            line = shlex.join(words)
            parse(words)
            if not line.startswith(tuple(NOT_RUN)):
                assert words[0] == "oodlib", f"Run this line here, or say why not: {line}"
                done = oodlib(*map(stand_in, cut_down(words)))
                assert done.status == 0, f"{line}\n{done.err}"


@pytest.mark.parametrize(
    "page", [page for page in PAGES if "oodlib reproduce" in str(examples(page))]
)
def test_a_page_names_every_set_that_its_real_runs_would_lack(page, oodlib, monkeypatch):
    """Each `reproduce` is planned as it is written, on a machine that has no data yet."""
    monkeypatch.delenv("OODLIB_DATA")
    monkeypatch.setattr("socket.getaddrinfo", lambda *_, **__: pytest.fail("It tried a download."))
    text = (ROOT / page).read_text("utf-8")
    scripts = [code for language, code in examples(page) if language == "sh"]
    for words in commands("\n".join(scripts)):
        if words[:2] == ["oodlib", "reproduce"] and "--dry-run" not in words:
            done = oodlib(*words[1:], "--dry-run")
            assert done.status == 0, done.err
            missing = re.findall(r"^Missing.*?: (.*?)\. ", done.err, re.MULTILINE)
            unnamed = [name for name in ", ".join(missing).split(", ") if name not in text]
            assert not unnamed, f"{shlex.join(words)}\n{done.err}"

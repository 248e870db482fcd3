"""Kernels that are forked from a server behave as those that are started afresh."""

import os
import subprocess
import sys
import time
from pathlib import Path

import jupytext
import nbformat
import psutil
import pytest

from oodlib.publishing import forking, notebooks, running

pytestmark = [
    pytest.mark.book,
    pytest.mark.skipif(sys.platform != "linux", reason="kernels are forked only on Linux"),
]

FIRST = """\
import os, subprocess, sys
was_imported = "torch" in sys.modules
import torch
torch.left_behind = True
program = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
print(was_imported, os.getpid(), os.getppid(), program.pid)
"""
SECOND = """\
import mine, torch
from matplotlib import pyplot
print(hasattr(torch, "left_behind"), mine.answer, torch.get_num_threads())
pyplot.plot([1, 2]);
"""


def outputs(code):
    notebook = jupytext.reads(f"# %%\n{code}", "py:percent")
    notebook.metadata.kernelspec = notebooks.KERNEL
    running.execute("one", notebook, {}, Path("out.ipynb"))
    return nbformat.read("out.ipynb", 4).cells[0].outputs


def ends(pid):
    for _ in range(600):
        try:
            if psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE:
                return True
        except psutil.NoSuchProcess:
            return True
        time.sleep(0.1)
    return False


def test_each_notebook_has_a_process_of_its_own_and_none_is_left(monkeypatch):
    for name in ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "MPLBACKEND"):
        monkeypatch.delenv(name, raising=False)
    Path("mine.py").write_text("answer = 42")
    with running.kernels(1, many=True):
        was_imported, kernel, server, program = outputs(FIRST)[0].text.split()
        assert was_imported == "True" and ends(kernel) and ends(program)

        with pytest.raises(running.NotebookError, match="Kernel died"):
            outputs("import os; os._exit(1)")

        printed, figure = outputs(SECOND)
        assert printed.text == "False 42 1\n" and "image/png" in figure.data
    assert ends(server)


KILLED = """\
import jupytext, os, pathlib
from oodlib.publishing import notebooks, running

code = '''import os, pathlib, time
pathlib.Path("pids").write_text(f"{os.getpid()} {os.getppid()}")
os.kill(OWNER, 9)
time.sleep(600)'''.replace("OWNER", str(os.getpid()))
notebook = jupytext.reads("# %%\\n" + code, "py:percent")
notebook.metadata.kernelspec = notebooks.KERNEL
with running.kernels(many=True):
    running.execute("one", notebook, {}, pathlib.Path("out.ipynb"))
"""


def test_a_build_that_is_killed_leaves_no_kernel_and_no_server():
    assert subprocess.run([sys.executable, "-c", KILLED]).returncode == -9
    assert [ends(pid) for pid in Path("pids").read_text().split()] == [True, True]


def test_a_path_that_is_too_long_for_a_socket_gets_ordinary_kernels(tmp_path, monkeypatch):
    deep = tmp_path / ("x" * forking.LONGEST_ADDRESS)
    deep.mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    with running.kernels(many=True):
        assert outputs("import os; print(os.getppid())")[0].text == f"{os.getpid()}\n"

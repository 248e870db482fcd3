"""Time cold builds of the book in an older checkout and in this one, side by side.

    git worktree add ../before a424b8b
    python tests/benchmarks/building.py ../before

It builds the older book and then this one, each with an empty store and no data, and repeats the
last with nothing changed. All use this interpreter and its packages. Run it on a
machine that is doing nothing else.
"""

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from oodlib.publishing import copying

ROOT = Path(__file__).resolve().parents[2]
SITE = "_site"
RAN = re.compile(r"Ran (\S+).* in (\d+) s")
#: Settings that would change what a build does, or how fast.
UNSET = ("OODLIB_", "OMP_NUM", "MKL_NUM", "OPENBLAS_NUM", "PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Timing:
    """One build's seconds: in all, for each chapter, and after the last chapter."""

    total: float
    chapters: dict[str, float]
    typesetting: float


def prepare(checkout, folder):
    """Copy a checkout's book into a new folder."""
    copying.copy(checkout, copying.source_files(checkout), folder)
    (folder / "no data").mkdir()


def environment(checkout, folder):
    kept = {name: value for name, value in os.environ.items() if not name.startswith(UNSET)}
    places = {"OODLIB_CACHE": folder / "_cache", "OODLIB_DATA": folder / "no data"}
    return kept | {name: str(path) for name, path in (places | {"PYTHONPATH": checkout}).items()}


def build(checkout, folder, profile):
    """Run a checkout's ``oodlib build`` on the book in `folder`."""
    command = [sys.executable, "-m", "oodlib", "build", "--out", SITE, "--device", "cpu"]
    if profile:
        command += ["--profile", profile]
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    chapters = {}
    started = last_chapter_ended = time.monotonic()
    with subprocess.Popen(command, cwd=folder, env=environment(checkout, folder), **options) as run:
        for line in run.stderr:
            print(f"{folder.name}: {line}", end="", file=sys.stderr)
            for name, seconds in RAN.findall(line):
                chapters[name] = float(seconds)
                last_chapter_ended = time.monotonic()
    if run.returncode:
        raise SystemExit(f"The build of {checkout} failed.")
    ended = time.monotonic()
    return Timing(ended - started, chapters, ended - last_chapter_ended)


def megabytes(site):
    return sum(file.stat().st_size for file in site.rglob("*") if file.is_file()) / 1e6


def report(timings, sizes, rebuild):
    columns = {
        name: timing.chapters | {"typesetting": timing.typesetting, "whole build": timing.total}
        for name, timing in timings.items()
    }
    table = pd.DataFrame(columns, index=list(columns["now"]))
    print("Seconds. Chapters run at once and share the cores, so their times do not add up.")
    print(table.to_string(float_format="{:.0f}".format, na_rep=""))
    before = timings["before"].total
    print(f"\nThe build: {timings['now'].total / before:.2f} of the time before")
    print(f"A rebuild with nothing changed: {rebuild.total:.1f} s")
    print(f"The site: {sizes['now']:.1f} MB; before, {sizes['before']:.1f} MB")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("before", type=Path, help="the older checkout")
    parser.add_argument("--profile", type=os.path.abspath, help="a profile's file, for the demo's")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="copy this book's site here")
    arguments = parser.parse_args()
    older = arguments.before.resolve()
    if not (older / "_toc.yml").is_file():
        parser.error(f"{older} is not a checkout of oodlib")
    sides = {"before": older, "now": ROOT}

    # So that the first build does not pay for reading the libraries from the disk.
    subprocess.run([sys.executable, "-c", "import seaborn, sphinx, torch._dynamo"], check=True)
    timings = {}
    sizes = {}
    with tempfile.TemporaryDirectory() as scratch:
        for name, checkout in sides.items():
            folder = Path(scratch, name)
            prepare(checkout, folder)
            timings[name] = build(checkout, folder, arguments.profile)
            sizes[name] = megabytes(folder / SITE)
        whole = Path(scratch, "now")
        rebuild = build(ROOT, whole, arguments.profile)
        report(timings, sizes, rebuild)
        if arguments.keep:
            shutil.copytree(whole / SITE, arguments.keep, dirs_exist_ok=True)


if __name__ == "__main__":
    main()

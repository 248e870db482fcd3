"""The one runner. ``build``, ``run`` and ``reproduce`` each give it a list of `Run`."""

import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

from oodlib.publishing import cells, cluster, kernels
from oodlib.system import environ, filesystem, own_code

Say = Callable[[str], None]


@dataclass(frozen=True)
class Run:
    """A notebook's file, its parameters, and the tables to make. With none, it runs whole."""

    notebook: Path
    parameters: Mapping[str, Any]
    tables: tuple[str, ...] = ()

    def __str__(self) -> str:
        values = [f"{name} {value}" for name, value in self.parameters.items()]
        about = f" ({', '.join(values)})" if values else ""
        return f"{', '.join(self.tables) or self.notebook.stem}{about}"


@lru_cache(maxsize=1)
def _memory(*key: object) -> dict:
    """A place for the sets that one run loads, which the next finds if it has the same `key`."""
    return {}


def execute(run: Run, folder: Path, threads: int | None = None) -> None:
    """Leave a run's tables in `folder` and, if it is a whole notebook, the executed copy.

    That runs in a kernel of its own, with at most `threads`. Single tables are made right here.
    """
    if not run.tables:
        kernels.execute(run.notebook, run.parameters, folder, threads)
        return
    needed = cells.needed(cells.read(run.notebook), run.tables)
    data = [run.parameters.get(name) for name in ("study", "task", "size", "resize")]
    destination = environ.variables({"OODLIB_RUNS": str(folder)})
    with destination, own_code.importable(), own_code.forgotten_afterwards():
        try:
            cells.execute(needed, {**run.parameters, "_memory": _memory(folder.parent, *data)})
        except Exception as error:
            raise kernels.failure(run.notebook, type(error).__name__, error) from error


def execute_all(
    runs: Sequence[Run], *, say: Say, scheduler: str | None = None, jobs: int = 1
) -> Iterator[tuple[Run, Path]]:
    """Yield each run once it has finished, with a temporary folder that holds what it left.

    Args:
        runs: What to do, in order.
        say: Is told of the progress.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        jobs: Otherwise, how many whole notebooks run at once. They divide the cores.
    """
    parent = filesystem.cache_folder().resolve() / "running"  # which a cluster's workers share
    filesystem.check_writable(parent)
    parent.mkdir(parents=True, exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=parent))
    folders = [Path(tempfile.mkdtemp(dir=scratch)) for _ in runs]

    def execute_here(place: int, threads: int | None = None) -> int:
        say(f"Running {place + 1} of {len(runs)}: {runs[place]}")
        started = time.monotonic()
        execute(runs[place], folders[place], threads)
        say(f"Ran {runs[place]} in {time.monotonic() - started:.0f} s")
        return place

    places = range(len(runs))
    pool = ThreadPoolExecutor(jobs)
    try:
        if scheduler:
            finished = cluster.finished(scheduler, execute, runs, folders, say)
        elif jobs > 1:  # the threads do not depend on the number of runs, as they change rounding
            finished = pool.map(partial(execute_here, threads=max(1, cores() // jobs)), places)
        else:
            finished = map(execute_here, places)
        for place in finished:
            yield runs[place], folders[place]
    finally:
        _memory.cache_clear()
        pool.shutdown(cancel_futures=True)
        shutil.rmtree(scratch, ignore_errors=True)


def cores() -> int:
    """How many cores this process may use."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1

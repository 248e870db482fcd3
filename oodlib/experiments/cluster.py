"""Running the jobs' parts on the workers of a Dask scheduler, which share our files."""

import os
import threading
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from oodlib import _files
from oodlib.experiments import code, records, running
from oodlib.experiments.jobs import Job, Labs
from oodlib.experiments.registry import find

CONNECT_SECONDS = 20
_ONE_AT_A_TIME = threading.Lock()  # a seed belongs to the whole process, and so does a GPU


@dataclass(frozen=True)
class Surroundings:
    """What a worker must have in common with the command that feeds it."""

    folder: str
    cache: str
    data: str
    probe: str
    code: str
    device: str | None


@lru_cache(maxsize=1)
def _enter(there: Surroundings) -> Labs:
    """Make this worker read and write where the command does."""
    if not (Path(there.cache, there.probe).exists() and Path(there.folder).is_dir()):
        raise ValueError(
            f"A worker cannot see {there.cache} or {there.folder}. Run the command in a folder "
            "that all the machines share, and set OODLIB_CACHE to one."
        )
    if code.digest(code.SOURCES) != there.code:
        raise ValueError("A worker has another version of oodlib. Restart it in this environment.")
    os.chdir(there.folder)
    os.environ.update(OODLIB_CACHE=there.cache, OODLIB_DATA=there.data)
    return Labs(there.device)


def _compute(
    there: Surroundings, job: Job, part: tuple, force: bool
) -> tuple[pd.DataFrame, float, dict[str, Any]]:
    with _ONE_AT_A_TIME:
        lab, started = _enter(there).of(job), time.monotonic()
        table = running.compute_part(job.experiment, lab, part, force=force)
        return table, time.monotonic() - started, records.machine(lab)


def connect(address: str) -> Any:
    """A client of the scheduler at `address`."""
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs Dask: in the clone, pip install ".[dask]".') from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error


def run_there(
    client: Any,
    jobs: Sequence[Job],
    labs: Labs,
    out: Path,
    force: bool,
    device: str | None,
    say: Callable[[str], None],
) -> Iterator[Job]:
    """Run every part of every job on the workers, yielding a job once its record is written.

    The store's locks see to it that a network which several parts need is trained once. Dask
    gives the part of a worker that dies to another, which goes on from the last checkpoint.
    """
    from distributed import KilledWorker, as_completed

    cache, probe = _files.cache_folder().resolve(), f".{uuid.uuid4().hex}.probe"
    folders = str(Path.cwd()), str(cache), os.environ.get("OODLIB_DATA", "")
    there = Surroundings(*folders, probe, code.digest(code.SOURCES), device)
    cache.mkdir(parents=True, exist_ok=True)
    (cache / probe).touch()
    try:
        # The first part of a task trains the network that its other parts would wait for.
        futures: dict[Job, list] = {}
        begun = set()
        for place, job in enumerate(jobs):
            futures[job] = []
            for part in find(job.experiment).parts(labs.of(job)):
                priority = -place if (job.task, job.seed) in begun else 1
                begun.add((job.task, job.seed))
                futures[job].append(
                    client.submit(_compute, there, job, part, force, priority=priority, pure=False)
                )
        owners = {future: job for job, own in futures.items() for future in own}
        say(
            f"Sent {len(owners)} parts to the scheduler, which has {len(client.nthreads())} workers"
        )
        left = {job: len(own) for job, own in futures.items()}
        for future in as_completed(owners, loop=client.loop):
            job = owners[future]
            future.result()  # a failure shows at once
            left[job] -= 1
            if not left[job]:
                tables, seconds, machines = zip(*client.gather(futures[job]), strict=True)
                table = running.joined(lab := labs.of(job), list(tables))
                records.write(job.experiment, lab, table, sum(seconds), out, machines[0])
                say(f"Finished {job.experiment} on {lab.task_name}, seed {job.seed}")
                yield job
    except KilledWorker as error:
        raise OSError(
            f"Several workers died running {job.experiment} on {job.task}. Give each more memory."
        ) from error
    finally:
        (cache / probe).unlink(missing_ok=True)

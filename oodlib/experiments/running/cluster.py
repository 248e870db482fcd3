"""Running the jobs' parts on the workers of a Dask scheduler, which share our files."""

import os
import threading
import uuid
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import torch

from oodlib.experiments.running import recording, runs
from oodlib.experiments.running.bindings.experiment import Part
from oodlib.experiments.running.jobs import Job, Labs
from oodlib.hardware import malloc
from oodlib.store import code
from oodlib.system import filesystem

CONNECT_SECONDS = 20
DASK_TRIM_THRESHOLD = "65536"
_ONE_AT_A_TIME = threading.Lock()  # a seed belongs to the whole process, and so does a GPU


@dataclass(frozen=True)
class Surroundings:
    """What a worker must have in common with the command that feeds it.

    Attributes:
        folder: The working folder.
        cache: The cache folder.
        data: The value of ``OODLIB_DATA``.
        probe: A file in the cache folder, which a worker sees only if it shares that folder.
        code: A hash of all of oodlib's code.
        device: The device that was asked for.
    """

    folder: str
    cache: str
    data: str
    probe: str
    code: str
    device: str | None


@lru_cache(maxsize=1)
def _enter(there: Surroundings) -> Labs:
    """Make this worker read and write where the command does, for as long as it lives."""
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


def _undo_dask_defaults() -> None:
    """Give this worker the threads and the allocator that the command itself would have.

    Dask starts a worker with ``MKL_NUM_THREADS=1``, which torch obeys before the user's
    ``OMP_NUM_THREADS``, and has it hand freed memory back at once.
    """
    threads = os.environ.get("OMP_NUM_THREADS", "")
    if threads.isdigit() and int(threads) > 0:
        torch.set_num_threads(int(threads))
    if os.environ.get("MALLOC_TRIM_THRESHOLD_") == DASK_TRIM_THRESHOLD:
        del os.environ["MALLOC_TRIM_THRESHOLD_"]
        malloc.keep_freed_blocks()


def _compute(there: Surroundings, job: Job, part: Part, force: bool) -> recording.FinishedPart:
    with _ONE_AT_A_TIME:
        _undo_dask_defaults()
        finished = recording.finish_part(job.experiment, _enter(there).of(job), part, force=force)
        malloc.release_freed_blocks()
        return finished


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

    cache = filesystem.cache_folder().resolve()
    there = Surroundings(
        folder=str(Path.cwd()),
        cache=str(cache),
        data=os.environ.get("OODLIB_DATA", ""),
        probe=f".{uuid.uuid4().hex}.probe",
        code=code.digest(code.SOURCES),
        device=device,
    )
    cache.mkdir(parents=True, exist_ok=True)
    (cache / there.probe).touch()
    try:
        futures = _submit(client, there, jobs, labs, force)
        job_of = {future: job for job, own in futures.items() for future in own}
        workers = len(client.nthreads())
        say(f"Sent {len(job_of)} parts to the scheduler, which has {workers} workers")
        parts_left = {job: len(own) for job, own in futures.items()}
        for future in as_completed(job_of, loop=client.loop):
            job = job_of[future]
            future.result()  # so that a failure shows at once
            parts_left[job] -= 1
            if not parts_left[job]:
                lab = labs.of(job)
                recording.write(job, lab, client.gather(futures[job]), out)
                say(f"Finished {job.name} on {lab.task_name}, seed {job.seed}")
                yield job
    except KilledWorker as error:
        raise OSError(
            f"Several workers died running {job.experiment} on {job.task}. Give each more memory."
        ) from error
    finally:
        (cache / there.probe).unlink(missing_ok=True)


def _submit(
    client: Any, there: Surroundings, jobs: Sequence[Job], labs: Labs, force: bool
) -> dict[Job, list]:
    """Send every part to the scheduler, and return each job's futures.

    The first part of each task and seed goes first: it trains the network that the others wait for.
    """
    futures: dict[Job, list] = {job: [] for job in jobs}
    begun = set()
    for place, job in enumerate(jobs):
        for part in job.own_parts(runs.parts(job.experiment, labs.of(job))):
            priority = -place if (job.task, job.seed) in begun else 1
            begun.add((job.task, job.seed))
            future = client.submit(_compute, there, job, part, force, priority=priority, pure=False)
            futures[job].append(future)
    return futures

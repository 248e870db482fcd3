"""Mapping the runner over the workers of a Dask scheduler, which share our files."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oodlib.system import filesystem, own_code

CONNECT_SECONDS = 20
_ONE_AT_A_TIME = threading.Lock()  # a seed belongs to the whole process, and so does a GPU


@dataclass(frozen=True)
class WorkerEnv:
    """What a worker must have in common with the command: its folder, variables and oodlib."""

    folder: Path
    variables: dict[str, str]
    code: str


def _work(execute: Callable, env: WorkerEnv, run: object, out: Path) -> None:
    if not (out.is_dir() and env.folder.is_dir()):
        raise ValueError(
            f"A worker cannot see {out} or {env.folder}. Run the command in a folder that all the "
            "machines share, and set OODLIB_CACHE to one."
        )
    if env.code != own_code.LIBRARY_DIGEST:
        raise ValueError("A worker has another version of oodlib. Restart it in this environment.")
    with _ONE_AT_A_TIME:
        os.chdir(env.folder)
        os.environ.update(env.variables)
        _set_threads()
        for left_by_a_dead_worker in out.iterdir():
            left_by_a_dead_worker.unlink()
        execute(run, out)


def _set_threads() -> None:
    """Give this worker the threads that the user asked for.

    Dask starts it with ``MKL_NUM_THREADS=1``, which torch obeys before ``OMP_NUM_THREADS``.
    """
    import torch

    threads = os.environ.get("OMP_NUM_THREADS", "")
    if threads.isdigit() and int(threads) > 0:
        os.environ["MKL_NUM_THREADS"] = threads  # for a notebook's kernel
        torch.set_num_threads(int(threads))


def _connect(address: str) -> Any:
    try:
        from distributed import Client
    except ImportError as error:
        raise ValueError('--scheduler needs Dask: in the clone, pip install ".[dask]".') from error
    try:
        return Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ValueError(f"Cannot reach a Dask scheduler at {address!r}: {error}") from error


def finished(
    address: str,
    execute: Callable,
    runs: Sequence[object],
    folders: Sequence[Path],
    say: Callable[[str], None],
) -> Iterator[int]:
    """Call ``execute(run, folder)`` for each run on the workers, and yield its place when it ends.

    The store's locks see to it that a network which several runs need is trained once. Dask gives
    the run of a worker that dies to another, which goes on from the last checkpoint.
    """
    variables = {
        "OODLIB_CACHE": str(filesystem.cache_folder().resolve()),
        "OODLIB_DATA": os.environ.get("OODLIB_DATA", ""),
    }
    env = WorkerEnv(Path.cwd(), variables, own_code.LIBRARY_DIGEST)
    with _connect(address) as client:
        from distributed import KilledWorker, as_completed

        places = {
            client.submit(_work, execute, env, run, folder, priority=-place, pure=False): place
            for place, (run, folder) in enumerate(zip(runs, folders, strict=True))
        }
        say(f"Sent {len(runs)} runs to the scheduler, which has {len(client.nthreads())} workers")
        for future in as_completed(places, loop=client.loop):
            run = runs[places[future]]
            try:
                future.result()
            except KilledWorker as error:
                raise OSError(f"Several workers died on {run}. Give each more memory.") from error
            say(f"Finished {run}")
            yield places[future]

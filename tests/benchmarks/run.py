"""Time every feature beside its fastest peer, or else beside the bare passes that it needs.

    python -m pip install --no-deps -r tests/benchmarks/peers.txt
    python tests/benchmarks/run.py [WORK...]

It prints the Speed page's table. A WORK is the start of a name in it. Each side runs on one thread,
in a process of its own, and is timed in processor seconds, so other work disturbs it little. The
exit status is 1 if two sides gave different answers. It needs Linux, CIFAR-10 and CIFAR-100.
"""

import argparse
import multiprocessing
import os
import pickle
import resource
import statistics
import tempfile
from pathlib import Path

os.environ |= {f"{name}_NUM_THREADS": "1" for name in ("OMP", "MKL", "OPENBLAS", "NUMBA")}
os.environ["TQDM_DISABLE"] = "1"

import attacking  # noqa: E402
import commands  # noqa: E402
import corrupting  # noqa: E402
import detecting  # noqa: E402
import harness  # noqa: E402
import learning  # noqa: E402
import searching  # noqa: E402

MODULES = (learning, detecting, attacking, corrupting, searching, commands)
WORKS = {name: work for module in MODULES for name, work in module.WORKS.items()}
#: What any side may import on first use, so that none is timed for it.
IMPORTS = ["torch._dynamo", "pytorch_ood.detector", "torchattacks", "sklearn.linear_model"]
ENOUGH_SECONDS, MOST_REPEATS = 1, 25


def usage():
    return [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]


def clock():
    return sum(one.ru_utime + one.ru_stime for one in usage())


def measure(side, inputs, size, result):
    """Write the side's median seconds, its process's peak megabytes, and its answer."""
    os.chdir(result.parent)
    work = side(inputs, size)
    seconds = []
    while sum(seconds) < ENOUGH_SECONDS and len(seconds) < MOST_REPEATS:
        started = clock()
        answer = work()
        seconds.append(clock() - started)
    own, children = usage()
    megabytes = (children.ru_maxrss or own.ru_maxrss) / 1000
    kept = None if callable(answer) else answer
    result.write_bytes(pickle.dumps((statistics.median(seconds), megabytes, kept)))


def in_a_process(side, inputs, size):
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result")
        arguments = (side, inputs, size, result)
        process = multiprocessing.get_context("fork").Process(target=measure, args=arguments)
        process.start()
        process.join()
        return pickle.loads(result.read_bytes())


def compare(name, work, inputs):
    """Print a row for each of our sides, and say whether the answers agree at the largest size."""
    found = {side: [] for side in work.sides}
    for size in work.sizes:
        for side, prepare in work.sides.items():
            found[side].append(in_a_process(prepare, inputs, size))
    *ours, other = found if len(found) > 1 else ["oodlib", "oodlib"]
    agree, evidence = True, ""
    if work.check:
        agree, evidence = work.check(found["oodlib"][-1][2], found[other][-1][2])
    for side in ours:
        both = zip(found[side], found[other], strict=True)
        pairs = [(mine[0], theirs[0]) for mine, theirs in both]
        cells = [
            name if side == "oodlib" else f"{name}, from a shell",
            " / ".join(f"{size:,}" for size in work.sizes),
            " / ".join(f"{mine:.3g}" for mine, _ in pairs),
            f"{found[side][-1][1]:,.0f}",
            other,
            " / ".join(f"{theirs / mine:.3g}" for mine, theirs in pairs),
            evidence + ("" if agree else " DIFFERENT"),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)
    return agree


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("works", nargs="*", metavar="WORK", help="; ".join(WORKS))
    starts = tuple(parser.parse_args().works or [""])
    wanted = {name: work for name, work in WORKS.items() if name.startswith(starts)}
    if not wanted:
        parser.error("no work has such a name")
    for module in IMPORTS:
        __import__(module)
    inputs = harness.inputs()
    print(
        "| Work | Inputs | Seconds | Peak MB | Beside | Speed-up | Agreement |\n" + "|---" * 7 + "|"
    )
    return int(not all([compare(name, work, inputs) for name, work in wanted.items()]))


if __name__ == "__main__":
    raise SystemExit(main())

"""The work to time. A side gets ready, and returns the function that the clock runs on.

``python works.py WORK SIDE FOLDER`` times one side once, and leaves its result in FOLDER.
"""

import pickle
import sys
import time
from collections import namedtuple
from functools import partial
from pathlib import Path

import attacking
import baselines
import corrupting
import covering
import detecting

Work = namedtuple("Work", "sides check needs_inputs", defaults=[True])


def given(sides, *values):
    return {name: partial(side, *values) for name, side in sides.items()}


WORKS = {
    "detectors": Work(detecting.SIDES, detecting.check),
    "baselines": Work(baselines.SIDES, detecting.check),
    "pgd": Work(attacking.SIDES, attacking.check),
    "corruptions": Work(corrupting.SIDES, corrupting.check),
    "coverage-small": Work(given(covering.SIDES, 10_000, 512), covering.check, False),
    "coverage-large": Work(given(covering.SIDES, 100_000, 128), covering.check, False),
}


def peak_megabytes():
    """The most memory that this whole process has held, where Linux tells us."""
    status = Path("/proc/self/status")
    words = status.read_text().split() if status.exists() else []
    return int(words[words.index("VmHWM:") + 1]) * 1024 / 1e6 if words else float("nan")


if __name__ == "__main__":
    name, side, folder = sys.argv[1:]
    work = WORKS[name].sides[side](Path(folder))
    started = time.perf_counter()
    answer = work()
    result = {"seconds": time.perf_counter() - started, "megabytes": peak_megabytes()}
    Path(folder, "result").write_bytes(pickle.dumps(result | {"answer": answer}))

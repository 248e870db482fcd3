"""Time oodlib beside its peers, on one network, the same inputs and the same threads.

    python tests/benchmarks/run.py [WORK...] [--threads N]

The peers are installed into an environment of their own, which borrows our torch. Each side runs
in a fresh process, the sides take turns, and a ratio is one of medians. The exit status is 1 if
two sides gave different answers. CIFAR-10 comes from OODLIB_DATA, or is downloaded.
"""

import argparse
import os
import pickle
import shutil
import site
import statistics
import subprocess
import sys
import venv
from pathlib import Path

import torch
import training
from works import WORKS

from oodlib import data, models
from oodlib.store import entries

HERE = Path(__file__).parent
# Installed without their dependencies, or pip might give them another torch than ours.
PEERS = [
    "pytorch-ood==0.4.0",
    "torchattacks==3.5.1",
    "foolbox==3.3.4",
    "imagecorruptions-imaug==1.1.5",
    "eagerpy",
    "gitpython",
    "gitdb",
    "smmap",
    "numba",
    "llvmlite",
    "opencv-python-headless",
]


def peers_python(folder):
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not (folder / "ready").exists():
        venv.create(folder, with_pip=True, clear=True)
        subprocess.run([python, "-m", "pip", "install", "-q", "--no-deps", *PEERS], check=True)
        ours = f"import site; site.addsitedir({site.getsitepackages()[0]!r})"
        (next(folder.rglob("site-packages")) / "ours.pth").write_text(ours, encoding="utf-8")
        (folder / "ready").touch()
    return python


def write_inputs(folder):
    task = data.task("cifar10")
    models.save(training.trained(task), folder / "model")
    train, outliers = task.train.draw(10_000), task.outliers("cifar100-disjoint").train
    test = torch.cat([task.test.draw(5000).inputs, outliers.draw(5000).inputs])
    torch.save((train.inputs, train.labels, test), folder / "inputs")


def compare(name, folder, repeats):
    work, runs = WORKS[name], {}
    own = [side for side in work.sides if side.startswith("oodlib")]
    for _ in range(repeats):
        for side in work.sides:
            python = sys.executable if side in own else peers_python(folder / "peers")
            subprocess.run([python, HERE / "works.py", name, side, folder], check=True)
            runs.setdefault(side, []).append(pickle.loads((folder / "result").read_bytes()))
    seconds = {side: [run["seconds"] for run in found] for side, found in runs.items()}
    agreed, ours = True, runs["oodlib"][-1]["answer"]
    print(f"\n{name}")
    for side, found in runs.items():
        median = statistics.median(seconds[side])
        line = f"  {side:18}{median:7.2f} s ({min(seconds[side]):.2f}-{max(seconds[side]):.2f})"
        line += f"  {max(run['megabytes'] for run in found):5.0f} MB"
        if side not in own:
            same, evidence = work.check(ours, found[-1]["answer"])
            line += "".join(f"  {median / statistics.median(seconds[o]):5.2f}x" for o in own)
            line += f"  {evidence}"
            line, agreed = line + ("" if same else "  DIFFERENT"), agreed and same
        print(line, flush=True)
    return agreed


def help_imports_torch():
    command = [sys.executable, "-X", "importtime", "-m", "oodlib", "--help"]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr.split()
    print(f"\noodlib --help imports torch: {'torch' in imported}")
    return "torch" in imported


def main():
    names = [*training.TARGETS, *WORKS, "help"]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("works", nargs="*", metavar="WORK", help=f"{', '.join(names)} (all)")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, default=Path("_build", "benchmarks"))
    args = parser.parse_args()
    if unknown := set(args.works) - set(names):
        parser.error(f"no work is called {unknown.pop()}")
    wanted = [name for name in names if name in (args.works or names)]
    for variable in ("OMP", "MKL", "OPENBLAS", "NUMBA"):
        os.environ[f"{variable}_NUM_THREADS"] = str(args.threads)
    torch.set_num_threads(args.threads)
    args.folder.mkdir(parents=True, exist_ok=True)
    print(f"torch {torch.__version__}, {args.threads} threads, bfloat16: {training.HAS_BFLOAT16}")

    os.environ["OODLIB_CACHE"] = str(args.folder / "cache")
    if trainings := [name for name in wanted if name in training.TARGETS]:
        shutil.rmtree(entries.folder(), ignore_errors=True)
    for name in trainings:
        training.compare(name)
    compared = [name for name in wanted if name in WORKS]
    if any(WORKS[name].needs_inputs for name in compared):
        write_inputs(args.folder)
    agreed = [compare(name, args.folder, args.repeats) for name in compared]
    return int(("help" in wanted and help_imports_torch()) or not all(agreed))


if __name__ == "__main__":
    raise SystemExit(main())

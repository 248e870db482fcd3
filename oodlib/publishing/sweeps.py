"""``oodlib run``: one notebook, once for each combination of some parameters' values."""

import json
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

from oodlib.arguments import specs, validate
from oodlib.publishing import cells, kernels, runner
from oodlib.system import filesystem


@dataclass(frozen=True)
class Output:
    """What one run has left: its executed notebook, if it ran whole, and the CSVs of its tables."""

    notebook: Path | None
    tables: list[Path]


def plan(
    notebook: Path,
    values: Mapping[str, Sequence[str]],
    tables: Sequence[str],
    *,
    as_text: Sequence[str],
) -> list[runner.Run]:
    """A run for each combination of the `values`. Those named in `as_text` are read by the lab."""
    code = cells.read(notebook)
    declared = cells.parameters(code)
    validate.all_known("parameter", values, declared)
    validate.all_known("table", tables, cells.tables(code))
    choices = [
        [text if name in as_text else _typed(name, text, declared[name]) for text in texts]
        for name, texts in values.items()
    ]
    return [
        runner.Run(notebook, dict(zip(values, chosen, strict=True)), tuple(tables))
        for chosen in product(*choices)
    ]


def _typed(name: str, text: str, declaration: str) -> Any:
    """`text` as a value of the same kind as a parameter's default."""
    default = cells.default(declaration)
    if isinstance(default, str):
        return text
    value = specs.literal(text)
    if default is None or value is None:
        return value
    if isinstance(default, bool):
        wanted, is_right = "true or false", isinstance(value, bool)
    elif isinstance(default, int | float):
        wanted, is_right = "a number", type(value) in (int, float)
    else:
        wanted, is_right = "a list, as [1, 2] or ['a', 'b']", isinstance(value, list | tuple | dict)
    if not is_right:
        raise ValueError(f"{name} must be {wanted}; got {text!r}.")
    if isinstance(default, float):
        return float(value)
    return list(value) if isinstance(value, tuple) else value


def run(
    runs: Sequence[runner.Run], out: Path, *, scheduler: str | None, say: runner.Say
) -> Iterator[Output]:
    """Do the runs, and leave each in `out` as NAME.ipynb and NAME.TABLE.csv, then NAME-2."""
    filesystem.check_writable(out)
    for finished, folder in runner.execute_all(runs, scheduler=scheduler, say=say):
        with filesystem.locked(out):
            stem = filesystem.unused(out, finished.notebook.stem.replace(".", "-"))
            notebook = None
            if not finished.tables:
                notebook = Path(shutil.move(folder / kernels.EXECUTED, f"{stem}.ipynb"))
            tables: list[Path] = []
            for record in sorted(folder.glob("*.json"), key=lambda file: file.stat().st_mtime_ns):
                name = json.loads(record.read_bytes())["experiment"]
                repeats = sum(table.name.split(".")[1] == name for table in tables)
                table = Path(
                    f"{stem}.{name}.{repeats + 1}.csv" if repeats else f"{stem}.{name}.csv"
                )
                shutil.move(record.with_suffix(".csv"), table)
                shutil.move(record, table.with_suffix(".json"))
                tables.append(table)
        yield Output(notebook, tables)

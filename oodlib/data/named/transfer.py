"""Getting one file over a network that stalls and breaks.

pooch makes each request. It neither resumes a file nor turns to a mirror, so those are added here.
"""

import sys
import time
from collections.abc import Callable, Sequence
from http import HTTPStatus
from pathlib import Path
from typing import Any

from tqdm import tqdm

import oodlib

TIMEOUT = (15, 60)  # seconds to connect, and seconds of silence after that
PAUSES = (1, 3, 9)  # seconds before each new round of the addresses


def say(message: str) -> None:
    """Tell the user about a download, on standard error."""
    print(message, file=sys.stderr, flush=True)


def locked(path: Path) -> Any:
    """A context in which no other process fetches `path`, which is a file or a folder."""
    from filelock import FileLock

    return FileLock(path.with_name(f".{path.name}.lock"))


def download(urls: Sequence[str], path: Path, is_genuine: Callable[[Path], bool]) -> None:
    """Save at `path` the file that each of `urls` should hold, or raise ValueError with the causes.

    The addresses are tried in order, and again after each of `PAUSES`. One is asked again at once
    while the file grows, and never if it has sent the whole of a wrong one. Until the file is
    genuine it has a hidden name, from which the next request or call goes on. Hold `locked`.
    """
    partial = path.with_name(f".{path.name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    hopeful = list(urls)
    causes = {}
    for pause in (0, *PAUSES):
        time.sleep(pause if hopeful else 0)
        for url in hopeful.copy():
            try:
                is_fresh = not (partial.exists() and partial.stat().st_size)
                _resume(url, partial)
            except OSError as error:  # as all errors of the requests library are
                causes[url] = str(error)
            else:
                if is_genuine(partial):
                    partial.replace(path)
                    return
                partial.unlink()
                causes[url] = f"what {url} sent has the wrong checksum"
                if is_fresh:
                    hopeful.remove(url)
            say(f"No {path.name} yet: {causes[url]}.")
    raise ValueError("; ".join(causes.values()))


def _resume(url: str, partial: Path) -> None:
    """Append what `partial` still lacks. A server that ignores the range starts it again."""
    import pooch

    bar = tqdm(desc=partial.stem[1:], total=1, unit="B", unit_scale=True, leave=False)
    with bar, partial.open("ab") as file:
        held = file.tell()
        headers = {
            "User-Agent": f"oodlib/{oodlib.__version__}",  # Zenodo refuses the default one
            "Accept-Encoding": "identity",  # so that a range counts the file's own bytes
            "Range": f"bytes={held}-",
        }

        def before_the_body(response: Any, **_: object) -> None:
            if response.status_code == HTTPStatus.OK:
                if "text/html" in response.headers.get("Content-Type", ""):
                    raise OSError(f"{url} sent a web page in place of the file")
                file.truncate(0)

        hooks = {"response": before_the_body}
        request = pooch.HTTPDownloader(bar, 1 << 16, timeout=TIMEOUT, headers=headers, hooks=hooks)
        try:
            request(url, file, None)
            return
        except OSError as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            if status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE:  # nothing is left
                return
            if partial.stat().st_size <= held:
                raise
    _resume(url, partial)

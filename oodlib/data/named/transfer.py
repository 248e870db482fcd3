"""Getting one file over a network that stalls, breaks and refuses.

pooch makes each request. It neither resumes a file nor turns to a mirror, so those are added here.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from tqdm import tqdm
from tqdm.utils import CallbackIOWrapper

import oodlib

if TYPE_CHECKING:
    from requests import RequestException, Response

TIMEOUT = (15, 60)  # seconds to connect, and seconds of silence after that
PAUSES = (1, 3, 9)  # seconds before each new round of the addresses
LONGEST_PAUSE = 60  # a server may ask for a pause of up to this many seconds
HEADERS = {
    "User-Agent": f"oodlib/{oodlib.__version__}",  # Zenodo refuses the default one
    "Accept-Encoding": "identity",  # so that a range counts the file's own bytes
}


class Failure(ValueError):
    """Why a request did not bring the file.

    Attributes:
        final: Whether it is useless to ask that address again.
        pause: The seconds for which the server asks to be left alone.
    """

    def __init__(self, cause: str, *, final: bool = False, pause: int = 0) -> None:
        super().__init__(cause)
        self.final = final
        self.pause = pause


@dataclass
class _Address:
    """One place where the file should be, and how it has behaved."""

    url: str
    failure: Failure = Failure("not tried")
    has_sent_wrong_file: bool = False

    def __str__(self) -> str:
        return f"{urlsplit(self.url).hostname}: {self.failure}"


def say(message: str) -> None:
    """Tell the user about a download, on standard error."""
    print(message, file=sys.stderr, flush=True)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    """Inside the block, no other process fetches `path`, which is a file or a folder."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path.with_name(f".{path.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        say(f"Waiting for another process, which is fetching {path.name}.")
        lock.acquire()
    try:
        yield
    finally:
        lock.release()


def download(urls: Sequence[str], path: Path, is_genuine: Callable[[Path], bool]) -> None:
    """Save at `path` the file that each of `urls` should hold, or raise ValueError with the causes.

    The addresses are tried in order, and again after each of `PAUSES`. A round that gets further
    into the file starts the pauses afresh. Until the file is whole and genuine it grows in a hidden
    one beside `path`, from which the next request, or the next call, goes on. Hold `locked`.
    """
    partial = path.with_name(f".{path.name}.partial")
    partial.parent.mkdir(parents=True, exist_ok=True)
    addresses = [_Address(url) for url in urls]
    pauses = list(PAUSES)
    furthest = _size(partial)
    hopeful = addresses
    while True:
        for address in hopeful:
            try:
                _receive(address.url, partial, path.name)
                _check(address, partial, is_genuine)
            except Failure as failure:
                address.failure = failure
                say(f"No {path.name} from {address}.")
            else:
                partial.replace(path)
                return

        if _size(partial) > furthest:
            furthest = _size(partial)
            pauses = list(PAUSES)
        hopeful = [address for address in hopeful if not address.failure.final]
        if not hopeful or not pauses:
            break
        asked_for = min(address.failure.pause for address in hopeful)
        pause = max(pauses.pop(0), min(asked_for, LONGEST_PAUSE))
        say(f"Trying again in {pause} s.")
        time.sleep(pause)

    if not _size(partial):
        partial.unlink(missing_ok=True)
    raise ValueError("; ".join(map(str, addresses)))


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _check(address: _Address, partial: Path, is_genuine: Callable[[Path], bool]) -> None:
    """Throw a wrong file away. Its address gets one more chance: it may have been an accident."""
    try:
        if is_genuine(partial):
            return
        cause = "what arrived has the wrong checksum"
    except ValueError:
        cause = "what arrived is damaged"
    partial.unlink()
    failure = Failure(cause, final=address.has_sent_wrong_file)
    address.has_sent_wrong_file = True
    raise failure


def _pooch() -> ModuleType:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "IProgress not found")  # our bar needs no widget
            import pooch
    except ImportError as error:
        raise ValueError("downloading needs pooch, which is not installed") from error
    return pooch


def _receive(url: str, partial: Path, name: str) -> None:
    """Make one request, for all that `partial` still lacks, and append the answer to it."""
    pooch = _pooch()
    from requests import RequestException

    held = _size(partial)
    headers = HEADERS | ({"Range": f"bytes={held}-"} if held else {})
    bar = tqdm(desc=name, initial=held, unit="B", unit_scale=True, leave=False, file=sys.stderr)
    with bar, partial.open("ab") as file:

        def before_the_body(response: "Response", **_: object) -> None:
            if response.status_code not in (HTTPStatus.OK, HTTPStatus.PARTIAL_CONTENT):
                return  # a redirect or an error
            if held and response.status_code == HTTPStatus.OK:  # the range was ignored
                if response.headers.get("Content-Type", "").startswith("text/html"):
                    raise Failure("it sent a web page in place of the file")
                file.truncate(0)
                bar.initial = 0
                bar.reset()
            length = response.headers.get("Content-Length", "")
            bar.total = bar.n + int(length) if length.isdecimal() else None
            bar.refresh()

        request = pooch.HTTPDownloader(
            chunk_size=1 << 16,
            timeout=TIMEOUT,
            headers=headers,
            hooks={"response": before_the_body},
        )
        try:
            request(url, CallbackIOWrapper(bar.update, file, "write"), None)
        except RequestException as error:
            status = getattr(error.response, "status_code", None)
            nothing_is_left = held and status == HTTPStatus.REQUESTED_RANGE_NOT_SATISFIABLE
            if not nothing_is_left:
                raise _failure(error) from error


def _failure(error: "RequestException") -> Failure:
    """An error of the requests library, in plain words."""
    from requests import exceptions

    if isinstance(error, exceptions.HTTPError) and error.response is not None:
        status = error.response.status_code
        may_pass = status >= 500 or status in (
            HTTPStatus.REQUEST_TIMEOUT,
            HTTPStatus.TOO_MANY_REQUESTS,
        )
        wait = error.response.headers.get("Retry-After", "")
        pause = int(wait) if wait.isdecimal() else 0
        return Failure(f"{status} {error.response.reason}", final=not may_pass, pause=pause)
    if isinstance(error, exceptions.TooManyRedirects):
        return Failure("it redirects without end", final=True)

    causes = {  # the more special kinds first
        exceptions.SSLError: "the secure connection failed, or its certificate was refused",
        exceptions.ProxyError: "the proxy did not pass the request on",
        exceptions.Timeout: "it did not answer",
        exceptions.ChunkedEncodingError: "the connection broke",
        exceptions.ConnectionError: "there is no connection, or it fell silent",
    }
    for kind, cause in causes.items():
        if isinstance(error, kind):
            return Failure(cause)
    return Failure(str(error))

"""One file, from a server on loopback that stalls, truncates, refuses and redirects."""

import random
import socket
import threading
from functools import partial
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest

from oodlib.data.named import transfer

BLOCK = 1 << 16  # what is written at a time, so what a broken connection leaves a multiple of
CONTENT = random.Random(0).randbytes(8 * BLOCK)
PATH, PARTIAL = Path("set", "file.bin"), Path("set", ".file.bin.partial")


class Handler(BaseHTTPRequestHandler):
    """Answers each request for a path with the next act of its script. The last act repeats."""

    def do_GET(self):
        self.start = int(self.headers.get("Range", "bytes=0-")[6:-1])
        self.server.requests.append((self.path[1:], self.start // BLOCK))
        script = self.server.scripts[self.path[1:]]
        act = script.pop(0) if len(script) > 1 else script[0]
        act(self)

    def reply(self, status, body=b"", headers=None):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass


def serves(request, blocks=8):
    """Honour the range, and hang up after this many blocks."""
    rest = CONTENT[request.start :]
    status = 416 if not rest else 206 if request.start else 200
    request.reply(status, rest[: blocks * BLOCK], {"Content-Length": len(rest)})


def breaks(blocks):
    return partial(serves, blocks=blocks)


def stalls_after(act):
    def stall(request):
        act(request)
        request.server.finished.wait()

    return stall


def replies(status, body=b"", headers=None):
    return lambda request: request.reply(status, body, headers)


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("no_proxy", "*")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as serving:
        serving.scripts, serving.requests, serving.pauses = {}, [], []
        serving.finished = threading.Event()
        serving.url = f"http://127.0.0.1:{serving.server_port}"
        monkeypatch.setattr(
            transfer, "time", SimpleNamespace(sleep=lambda s: s and serving.pauses.append(s))
        )
        threading.Thread(target=serving.serve_forever, args=(0.005,), daemon=True).start()
        yield serving
        serving.finished.set()
        serving.shutdown()


def is_genuine(path):
    return path.read_bytes() == CONTENT


def download(server, **scripts):
    """Download from these paths, in this order."""
    server.scripts.update(scripts)
    transfer.download([f"{server.url}/{name}" for name in scripts], PATH, is_genuine)
    assert PATH.read_bytes() == CONTENT and list(PATH.parent.iterdir()) == [PATH]


def test_a_host_that_refuses_the_default_user_agent_serves_ours(server):
    def choosy(request):
        is_named = request.headers["User-Agent"].startswith("oodlib/")
        (serves if is_named else replies(403))(request)

    download(server, a=[choosy])
    assert server.requests == [("a", 0)]


def test_mirrors_are_tried_in_order_and_without_a_pause(server, capsys):
    download(server, a=[replies(403)], b=[replies(503)], c=[serves], d=[serves])
    assert (server.requests, server.pauses) == ([("a", 0), ("b", 0), ("c", 0)], [])
    assert "No file.bin yet: 403" in capsys.readouterr().err


def test_a_mirror_takes_over_from_a_host_that_is_down(server):
    server.scripts["mirror"] = [serves]
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))  # ours, but not listening
        down = f"http://127.0.0.1:{closed.getsockname()[1]}/a"
        transfer.download([down, f"{server.url}/mirror"], PATH, is_genuine)
    assert PATH.read_bytes() == CONTENT


def test_the_pauses_grow_and_every_cause_is_named(server):
    with pytest.raises(ValueError, match="404 .*/a; 503 .*/b"):
        download(server, a=[replies(404)], b=[replies(503)])
    assert server.requests == [("a", 0), ("b", 0)] * 4 and server.pauses == [1, 3, 9]


def test_a_connection_may_break_any_number_of_times_while_the_file_grows(server):
    download(server, a=[breaks(1)])
    assert server.requests == [("a", block) for block in range(8)] and server.pauses == []


def test_a_mirror_goes_on_where_another_broke_off(server):
    download(server, a=[breaks(3), replies(503)], b=[serves])
    assert server.requests == [("a", 0), ("a", 3), ("b", 3)]


@pytest.mark.parametrize(
    ("before", "blocks"), [(lambda request: None, 0), (breaks(2), 2)], ids=["at once", "midway"]
)
def test_a_server_that_stalls_is_asked_again(server, monkeypatch, before, blocks):
    monkeypatch.setattr(transfer, "TIMEOUT", (15, 0.5))
    download(server, a=[stalls_after(before), serves])
    assert ("a", blocks) in server.requests[1:]


def test_the_next_call_goes_on_from_what_a_failed_one_left(server):
    with pytest.raises(ValueError, match="Connection broken"):
        download(server, a=[breaks(5), breaks(0)])
    assert not PATH.exists() and PARTIAL.read_bytes() == CONTENT[: 5 * BLOCK]
    download(server, a=[serves])
    assert server.requests[-1] == ("a", 5)


def test_a_server_that_ignores_the_range_starts_the_file_again(server):
    download(server, a=[breaks(3), replies(200, CONTENT)])
    assert server.requests == [("a", 0), ("a", 3)]


def test_a_server_that_cannot_resume_and_always_breaks_is_given_up(server):
    cut = replies(200, CONTENT[: 2 * BLOCK], {"Content-Length": len(CONTENT)})
    with pytest.raises(ValueError, match="Connection broken"):
        download(server, a=[cut])
    assert server.pauses == [1, 3, 9]


def test_a_redirect_is_followed_with_the_range(server):
    server.scripts["moved"] = [breaks(3), serves]
    page = {"Location": "/moved", "Content-Type": "text/html"}
    download(server, a=[replies(302, b"<html>Moved</html>", page)])
    assert server.requests == [("a", 0), ("moved", 0), ("a", 3), ("moved", 3)]


def test_a_web_page_does_not_take_the_place_of_what_has_arrived(server):
    page = replies(
        200, b"<html>Log in to the hotel's network</html>", {"Content-Type": "text/html"}
    )
    download(server, a=[breaks(3), page, serves])
    assert server.requests == [("a", 0), ("a", 3), ("a", 3)]


def test_an_address_that_sends_a_wrong_file_is_not_asked_again(server):
    with pytest.raises(ValueError, match="wrong checksum"):
        download(server, a=[replies(200, CONTENT[:BLOCK], {"Content-Length": None})])
    assert server.requests == [("a", 0)] and list(PATH.parent.iterdir()) == []


@pytest.mark.parametrize(
    ("left", "starts"),
    [(CONTENT, [8]), (bytes(2 * BLOCK), [2, 0]), (CONTENT * 2, [16, 0])],
    ids=["whole", "of another file", "too long"],
)
def test_what_a_killed_process_left_is_checked(server, left, starts):
    PARTIAL.parent.mkdir()
    PARTIAL.write_bytes(left)
    download(server, a=[serves])
    assert [start for _, start in server.requests] == starts

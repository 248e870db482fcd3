"""Kernels that start with torch and the other large libraries already imported. Linux only.

Those imports take several seconds, in every chapter. So a server does them once, and forks a copy
of itself for each notebook. Each notebook still has a process of its own, and sees no other's work.

Jupyter expects to start a kernel as a program. It gets a small client, which asks the server for a
kernel. When either of the two ends, so does the other.
"""

import gc
import importlib
import json
import os
import signal
import socket
import socketserver
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

LIBRARIES = (
    "ipykernel.kernelapp",
    "pandas",
    "scipy.stats",
    "sklearn.linear_model",
    "torch",
    "torch._dynamo",  # every optimiser imports it
    "torch.distributed.tensor",  # and torch.testing.assert_close this
)
WITHOUT_STARTING_CUDA = "PYTORCH_NVML_BASED_CUDA_CHECK"
LONGEST_ADDRESS = 107  # bytes in the path of a socket
THIS_PROGRAM = (sys.executable, __file__)


def is_possible(address: Path) -> bool:
    """Whether a `server` can run. Windows has no fork, and macOS's libraries do not survive one."""
    return sys.platform == "linux" and len(bytes(address)) <= LONGEST_ADDRESS


@contextmanager
def server(address: Path) -> Iterator[list[str]]:
    """Serve kernels on a socket at this path. Yields the command that starts one, for Jupyter.

    The kernels have the environment and the working folder of this moment.
    """
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(address))
        listener.listen()  # from now on, so that a client can wait while the server imports
        command = [*THIS_PROGRAM, "serve", str(listener.fileno()), str(os.getpid())]
        process = subprocess.Popen(
            command, stdin=subprocess.DEVNULL, pass_fds=[listener.fileno()], start_new_session=True
        )
    try:
        yield [*THIS_PROGRAM, "ask", str(address), "-f", "{connection_file}"]
    finally:
        process.kill()
        process.wait()


def _ask(address: str, arguments: list[str]) -> None:
    """Ask for a kernel with these command-line arguments, and wait until it ends."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # an interrupt ends it, with no traceback
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        connection.sendall(json.dumps(arguments).encode() + b"\n")
        connection.recv(1)


class _Kernel(socketserver.StreamRequestHandler):
    """What a forked copy of the server does."""

    def handle(self) -> None:
        from ipykernel.kernelapp import IPKernelApp

        sys.argv[1:] = json.loads(self.rfile.readline())
        os.setsid()
        threading.Thread(target=self._end_with_the_client, daemon=True).start()
        IPKernelApp.launch_instance()

    def _end_with_the_client(self) -> None:
        try:
            self.connection.recv(1)
        finally:
            os.killpg(0, signal.SIGKILL)  # this kernel, and any program that it has started


def _import_libraries() -> None:
    os.environ["JPY_PARENT_PID"] = str(os.getpid())  # a kernel ends when this process does
    os.environ.setdefault("MPLBACKEND", "module://matplotlib_inline.backend_inline")  # as a kernel
    # A copy of a process that has started CUDA cannot use it, so torch must count cards without it.
    was_set = WITHOUT_STARTING_CUDA in os.environ
    os.environ[WITHOUT_STARTING_CUDA] = "1"
    gc.disable()
    for name in LIBRARIES:
        with suppress(Exception):  # a notebook that needs it will say what is wrong
            importlib.import_module(name)
    if not was_set:
        del os.environ[WITHOUT_STARTING_CUDA]
    gc.freeze()  # the copies need never search these objects for garbage
    gc.enable()


def _serve(descriptor: int, owner: int) -> None:
    """Fork a kernel for each client of a listening socket, while the process `owner` lives."""
    _import_libraries()

    class Server(socketserver.ForkingMixIn, socketserver.UnixStreamServer):
        timeout = 1  # seconds between looks at the owner

    forker = Server("", _Kernel, bind_and_activate=False)
    forker.socket = socket.socket(fileno=descriptor)
    while os.getppid() == owner:
        forker.handle_request()


if __name__ == "__main__":
    del sys.path[0]  # this folder, whose modules a notebook must not find
    role, *words = sys.argv[1:]
    if role == "serve":
        _serve(descriptor=int(words[0]), owner=int(words[1]))
    else:
        _ask(address=words[0], arguments=words[1:])

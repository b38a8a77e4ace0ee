"""Starts `python -m wirevet` by forking a process that has already done the imports.

Importing and compiling the built-in contracts is most of what a command or a service costs a test.
The fork is a real process, with its own pipes, folder, signals and exit code. It is used only when
the environment differs from the session's in nothing that Python or a library reads as it starts.
So setting any other variable, such as COLD_START=1, gives an ordinary process.
"""

import gc
import itertools
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib import import_module
from pkgutil import walk_packages

# SERVICE_PYTHON is for testing a client that is installed without the service.
PYTHON = os.environ.get("SERVICE_PYTHON", sys.executable)

# Slow to import for the few tests that need them, and numpy starts threads, which a fork loses.
_NOT_PRELOADED = ("wirevet.__main__", "wirevet.studies", "wirevet.cli.study", "wirevet.testing")
_MOST_USED = ("solver.complete", "telemetry.reward", "llm.claude-code", "llm.mind-gemini")


def _read_at_start():
    read_later = ("WIREVET_", "PYTEST_", "XDG_STATE_HOME", "GRPC_ENABLE_FORK_SUPPORT")
    return {name: value for name, value in os.environ.items() if not name.startswith(read_later)}


_SESSION = _read_at_start()
# Two parents take turns, so that consecutive runs differ in their hash seed as new processes do.
_TURNS = itertools.cycle(range(2))


def is_possible():
    return _read_at_start() == _SESSION and "COLD_START" not in _SESSION


@cache
def _parent(_turn):
    """It ends when this process closes the socket. Its streams are pipes, as its forks' are."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    with theirs:
        process = subprocess.Popen(
            [PYTHON, __file__, str(theirs.fileno())],
            pass_fds=[theirs.fileno()],
            # As the command and the service set before they import grpc.
            env=_SESSION | {"GRPC_VERBOSITY": "NONE", "GRPC_ENABLE_FORK_SUPPORT": "0"},
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
    assert ours.recv(1), process.stderr.read().decode()
    return ours, process


class Process:
    """The part of `subprocess.Popen` that tests use. `stderr` is a file, or by default a pipe."""

    def __init__(self, arguments, stderr=None):
        self.args, self.returncode = arguments, None
        self._status, status = socket.socketpair(type=socket.SOCK_SEQPACKET)
        stdin, self.stdin = _pipe()
        self.stdout, stdout = _pipe()
        self.stderr, errors = _pipe()
        request = json.dumps([arguments, os.getcwd(), dict(os.environ)])  # noqa: PTH109
        with stdin, stdout, errors, status:
            files = [each.fileno() for each in (stdin, stdout, stderr or errors, status)]
            socket.send_fds(_parent(next(_TURNS))[0], [request.encode()], files)
        self.pid = int(self._status.recv(32))

    def wait(self, timeout=None):
        if self.returncode is None:
            waiting = select.poll()
            waiting.register(self._status, select.POLLIN)
            if not waiting.poll(timeout and timeout * 1000):
                raise subprocess.TimeoutExpired(self.args, timeout)
            with self._status:
                self.returncode = int(self._status.recv(32))
        return self.returncode

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            return self.wait(0)

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)


def _pipe():
    read, write = os.pipe()
    return os.fdopen(read, "rb"), os.fdopen(write, "wb")


def run(arguments, stdin, timeout):
    """As `subprocess.run`, with the output captured."""
    process, threads = Process(arguments), ThreadPoolExecutor(3)

    def feed():
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(stdin)

    def drain(pipe):
        with pipe:
            return pipe.read()

    threads.submit(feed)
    outputs = [threads.submit(drain, pipe) for pipe in (process.stdout, process.stderr)]
    try:
        code = process.wait(timeout)
        return subprocess.CompletedProcess(arguments, code, *(o.result(timeout) for o in outputs))
    finally:
        process.kill()
        threads.shutdown(wait=False)


def _preload():
    import psutil

    import wirevet
    from wirevet.contracts.catalog import Catalog

    for module in walk_packages(wirevet.__path__, "wirevet."):
        if not module.name.startswith(_NOT_PRELOADED):
            import_module(module.name)
    exec("from wirevet_client import *", {})
    catalog = Catalog()
    for name in catalog.names:
        _ = catalog.entry(name).detect, catalog.entry(name).guess
        if name in _MOST_USED:
            catalog[name].program.compile_all()
        elif "request" in catalog[name].definition.data:  # as every proxy does when it starts
            catalog[name].program.routine("check_in_stream")
    if (coverage := sys.modules.get("coverage")) and coverage.Coverage.current():
        coverage.Coverage.current().save()  # or every fork would save these lines again
    assert psutil.Process().num_threads() == 1, "an import started a thread: see _NOT_PRELOADED"
    gc.freeze()


def _fork_on_request(requests):
    """Returns only in a fork, which is then ready to run its command."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    requests.send(b".")
    while True:
        request, files, _, _ = socket.recv_fds(requests, 2**20, 4)
        if not request:
            os._exit(0)
        if not os.fork():
            break
        for file in files:
            os.close(file)
    requests.close()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    *streams, status = files
    if pid := os.fork():  # this one only reports how the command ended
        with suppress(OSError):
            for file in streams:
                os.close(file)
            os.write(status, b"%d" % pid)
            os.write(status, b"%d" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        os._exit(0)
    for number, file in enumerate(streams):
        os.dup2(file, number)
    for file in files:
        os.close(file)
    sys.argv[1:], sys.path[0], environment = json.loads(request)
    os.chdir(sys.path[0])
    os.environ.clear()
    os.environ.update(environment, GRPC_ENABLE_FORK_SUPPORT="0")  # gRPC reads it again on first use


if __name__ == "__main__":
    _preload()
    _fork_on_request(socket.socket(fileno=int(sys.argv[1])))
    runpy.run_module("wirevet", run_name="__main__", alter_sys=True)

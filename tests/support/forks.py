"""Starts `python -m toolmend` as a fork of a process that has already imported it.

The imports take two seconds, which is more than most tests need for all else. A fork is still a process of its own,
with its own arguments, folder, variables, signals and exit status.

This file is also the program of the process that is forked, so it imports only the standard library at the top.
"""

import atexit
import gc
import importlib
import json
import os
import runpy
import select
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

_PRELOADED = (
    "proxy.cli.main",
    "proxy.demo.run",
    "proxy.server.run",
    "alembic.command",
    "alembic.config",
    "httpcore",
    "psycopg",
    "uvloop",
)


class Fork:
    """As much of `subprocess.Popen` as the tests use."""

    def __init__(self, arguments, news):
        self.args, self.returncode, self._news = arguments, None, news
        self.pid = self._next_number()

    def poll(self):
        with suppress(subprocess.TimeoutExpired):
            self.wait(0)
        return self.returncode

    def wait(self, timeout=None):
        if self.returncode is None:
            if not select.select([self._news], [], [], timeout)[0]:
                raise subprocess.TimeoutExpired(self.args, timeout)
            self.returncode = self._next_number()
            self._news.close()
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            with suppress(ProcessLookupError):
                os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _next_number(self):
        line = self._news.readline()
        assert line, "the process that forks has gone"
        return int(line)


class Forker:
    """Its process starts at the first use, and ends with this one."""

    def __init__(self, variables):
        self._variables, self._lock, self._orders = variables, threading.Lock(), None

    def can_start(self, variables):
        """Not with other variables for the interpreter, which has read them."""
        # macOS can't fork safely, and Windows not at all.
        return sys.platform == "linux" and _for_the_interpreter(variables) == _for_the_interpreter(self._variables)

    def start(self, arguments, cwd, variables, streams):
        order = json.dumps([arguments, os.path.abspath(cwd or "."), variables]).encode()
        ours, theirs = os.pipe()
        with self._lock:
            self._orders = self._orders or self._launch()
            socket.send_fds(self._orders, [order], [theirs, *(stream.fileno() for stream in streams)])
        os.close(theirs)
        return Fork(arguments, open(ours, "rb", buffering=0))

    def _launch(self):
        ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        # Pipes, because Python remembers whether a stream can seek, and a fork's may not.
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        command = [sys.executable, "-P", __file__, str(theirs.fileno())]
        with theirs:
            process = subprocess.Popen(command, env=self._variables, pass_fds=[theirs.fileno()], **pipes)
        assert ours.recv(5) == b"ready", process.communicate()[0].decode()
        atexit.register(process.communicate)
        atexit.register(ours.close)
        return ours


def _for_the_interpreter(variables):
    return {name: value for name, value in variables.items() if name.startswith(("PYTHON", "LC_", "LANG", "TZ"))}


def _fork_for_each_order(orders):
    """Returns in each fork, with what it is to run."""
    while True:
        order, descriptors, _, _ = socket.recv_fds(orders, 2**20, 4)
        if not order:
            os._exit(0)
        if os.fork() == 0:
            break
        for descriptor in descriptors:
            os.close(descriptor)
        with suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass

    # Only a parent learns an exit status, so one stays to pass it on.
    orders.close()
    news, *streams = descriptors
    if pid := os.fork():
        try:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            for stream in streams:
                os.close(stream)
            os.write(news, b"%d\n" % pid)
            os.write(news, b"%d\n" % os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]))
        finally:
            os._exit(0)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
    for descriptor in descriptors:
        os.close(descriptor)
    return json.loads(order)


def _main():
    orders = socket.socket(fileno=int(sys.argv[1]))
    for name in _PRELOADED:
        importlib.import_module(name)
    # Or each fork's collector would touch, and so copy, all of this memory.
    gc.freeze()
    orders.send(b"ready")

    sys.argv[1:], cwd, variables = _fork_for_each_order(orders)
    os.chdir(cwd)
    sys.path.insert(0, cwd)
    os.environ.clear()
    os.environ.update(variables)
    runpy.run_module("toolmend", run_name="__main__", alter_sys=True)


if __name__ == "__main__":
    _main()

"""A spare process, which runs one check at a time for the worker that started it. Both ends of its pipe are here."""

import asyncio
import os
import pickle
import signal
import struct
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from subprocess import DEVNULL, PIPE
from typing import Any, Self

from tool_registry.budget import Budget, OverBudget

_LENGTH = struct.Struct("!Q")
_RECURSION_LIMIT = 8000
_MAX_OVERRUN_SECONDS = 1.0


class SpareDied(Exception):
    """The process was lost, for a reason that says nothing about the call that it was checking."""


@dataclass(frozen=True)
class Job:
    work: Callable[..., Any]
    arguments: tuple[Any, ...]
    seconds: float


class SpareProcess:
    """Unlike the processes of anyio's pool or the standard library's, it tells which signal ended it."""

    def __init__(self, process: asyncio.subprocess.Process) -> None:
        assert process.stdin and process.stdout
        self._process = process
        self._jobs = process.stdin
        self._answers = process.stdout

    @classmethod
    async def start(cls) -> Self:
        # It imports from where this process does, and not from the working directory.
        command = (sys.executable, "-P", "-m", __name__)
        variables = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        try:
            # A library that crashes may quote arguments on stderr.
            process = await asyncio.create_subprocess_exec(
                *command, env=variables, stdin=PIPE, stdout=PIPE, stderr=DEVNULL
            )
        except OSError as error:
            raise SpareDied(f"could not start: {error.strerror}") from error
        return cls(process)

    @property
    def is_alive(self) -> bool:
        return self._process.returncode is None

    async def run(self, job: Job) -> Any:
        """Returns or raises what the work does. Raises OverBudget if its time ran out, or else SpareDied."""
        # A job or an answer with 200,000 repairs takes a fifth of a second to write or read.
        framed = await asyncio.to_thread(_framed, job)
        try:
            answer = await self._exchange(framed)
        except asyncio.CancelledError:
            await self.stop()
            raise
        result, error = await asyncio.to_thread(pickle.loads, answer)
        if isinstance(error, MemoryError):
            await self.stop()
            raise SpareDied("ran out of memory")
        if error is not None:
            raise error
        return result

    def kill(self) -> None:
        with suppress(ProcessLookupError):
            self._process.kill()

    async def stop(self) -> None:
        self.kill()
        # A process counts as ended only once its pipe has been read to the end.
        await self._answers.read()
        await self._process.wait()

    async def _exchange(self, message: bytes) -> bytes:
        try:
            self._jobs.write(message)
            (length,) = _LENGTH.unpack(await self._answers.readexactly(_LENGTH.size))
            return await self._answers.readexactly(length)
        # uvloop raises RuntimeError on a pipe that it knows to be closed.
        except (asyncio.IncompleteReadError, ConnectionError, RuntimeError):
            raise _cause_of_exit(await self._process.wait()) from None


def _cause_of_exit(status: int) -> Exception:
    if status >= 0:
        return SpareDied(f"exited with status {status}")
    if -status == signal.SIGPROF:
        return OverBudget()
    return SpareDied(f"was ended by signal {-status}")


def _framed(value: Any) -> bytes:
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return _LENGTH.pack(len(pickled)) + pickled


def _serve() -> None:
    """Ends when the worker does, which closes the pipe."""
    jobs, answers = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    sys.setrecursionlimit(_RECURSION_LIMIT)
    # Terminals and systemd signal every process of a service, but open requests still need their checks.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
    while header := jobs.read(_LENGTH.size):
        (length,) = _LENGTH.unpack(header)
        answers.write(_framed(_answer(jobs.read(length))))
        answers.flush()


def _answer(pickled: bytes) -> tuple[Any, Exception | None]:
    try:
        job: Job = pickle.loads(pickled)
        # Work that never looks at its budget is ended by the timer's signal, along with this process.
        _limit_cpu(job.seconds + min(job.seconds, _MAX_OVERRUN_SECONDS))
        with Budget(job.seconds, isolated=True):
            return job.work(*job.arguments), None
    except RecursionError:
        return None, OverBudget()
    except Exception as error:
        return None, error
    finally:
        _limit_cpu(0)


def _limit_cpu(seconds: float) -> None:
    if sys.platform != "win32":
        signal.setitimer(signal.ITIMER_PROF, seconds)


if __name__ == "__main__":
    _serve()

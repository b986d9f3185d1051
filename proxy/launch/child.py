"""Runs the command on this terminal, and stands in for it towards whoever sends signals."""

import os
import signal
import subprocess
from collections.abc import Mapping

_PASSED_ON = ("SIGINT", "SIGQUIT", "SIGTERM", "SIGHUP", "SIGUSR1", "SIGUSR2")
_FROM_THE_KEYBOARD = ("SIGINT", "SIGQUIT")


def run_child(command: list[str], environment: Mapping[str, str]) -> int:
    """The exit status, as a shell gives it. Raises OSError if the command can't be started."""
    child = subprocess.Popen(command, env=environment)

    def pass_on(number: int, _: object) -> None:
        # The terminal has sent it to the child too, and agents take a second Ctrl-C for "quit".
        if signal.Signals(number).name in _FROM_THE_KEYBOARD and _has_the_terminal():
            return
        child.send_signal(number)

    for number in signal.Signals:
        if number.name in _PASSED_ON:
            signal.signal(number, pass_on)
    status = child.wait()
    return status if status >= 0 else 128 - status


def _has_the_terminal() -> bool:
    try:
        with open(os.ctermid(), "rb", buffering=0) as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return False

"""Takes SIGHUP and changed files to a reload, in each worker and in their supervisor."""

import asyncio
import os
import signal
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from socket import socket
from typing import Any

import uvicorn
from prometheus_client import Gauge
from uvicorn.supervisors import Multiprocess

from proxy.config.loading import Configuration
from proxy.config.reloading import Reloader
from proxy.observe.logs import log
from tool_registry.errors import InvalidDocument


def on_sighup(action: Callable[[], None]) -> None:
    if hasattr(signal, "SIGHUP") and threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGHUP, lambda *_: action())


async def reload(reloader: Reloader, apply: Callable[[Configuration], None], is_valid: Gauge) -> None:
    try:
        configuration = await asyncio.to_thread(reloader.poll)
    except InvalidDocument as error:
        is_valid.set(0)
        log.error("reload refused; nothing changed", extra={"fields": {"pid": os.getpid(), "cause": str(error)[:4000]}})
        return
    if configuration is None:
        return
    apply(configuration)
    is_valid.set(1)
    tools = sum(len(app.tools) for app in configuration.declared.values())
    log.info("reloaded", extra={"fields": {"pid": os.getpid(), "apps": len(configuration.declared), "tools": tools}})
    if configuration.awaiting_restart:
        log.warning("a restart is needed", extra={"fields": {"settings": list(configuration.awaiting_restart)}})


class Supervisor(Multiprocess):
    """It follows the files too, so that a worker that replaces a dead one starts from the last good configuration."""

    def __init__(
        self, config: uvicorn.Config, listener: socket, reloader: Reloader, new_worker: Callable[[Configuration], Any]
    ) -> None:
        super().__init__(config, sockets=[listener])
        self._reloader = reloader
        self._new_worker = new_worker

    def handle_hup(self) -> None:
        """uvicorn would replace the workers, and cut long streams."""
        self._reloader.request()
        for process in self.processes:
            # One that is still starting has no handler yet, and looks at the files when it is ready.
            if process.pid and process.is_ready():
                os.kill(process.pid, signal.SIGHUP)

    def keep_subprocess_alive(self) -> None:
        # The workers say what is wrong, and no file may stop their supervisor.
        with suppress(Exception):
            self._reloader.poll()
        self.config.app = partial(self._new_worker, self._reloader.current)
        # While we hold a worker's end of its pipe, a ping that it dies on is waited out in full.
        for process in self.processes:
            process.child_conn.close()
        super().keep_subprocess_alive()

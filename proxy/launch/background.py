"""The proxy, in a thread: it gets no signals there, and can't outlive the command."""

import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from proxy.config.loading import Configuration
from proxy.server.app import Worker
from proxy.server.run import migrate, uvicorn_config


class NotStarted(Exception):
    pass


@contextmanager
def serving(configuration: Configuration, listener: socket.socket) -> Iterator[Worker]:
    migrate(configuration.settings)
    worker = Worker(configuration)
    server = uvicorn.Server(uvicorn_config(lambda: worker, configuration.settings))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while not server.started:
        thread.join(0.01)
        if not thread.is_alive():
            raise NotStarted
    try:
        yield worker
    finally:
        server.should_exit = True
        thread.join()

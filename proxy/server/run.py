"""Migrates the database, then runs the workers."""

import os
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import uvicorn

from proxy.config.loading import Configuration
from proxy.config.reloading import Reloader
from proxy.config.settings import Settings
from proxy.observe.logs import configure_logging, log
from proxy.server.reloads import Supervisor, on_sighup
from tool_registry.storage.database import Database


def serve(configuration: Configuration) -> None:
    """Raises DatabaseUnavailable, or OSError if the address can't be listened on."""
    settings = configuration.settings
    configure_logging(settings.log_format)
    # It must not end a server that is starting, which looks at its files once it is ready.
    on_sighup(lambda: None)
    _allow_many_connections()
    database_name = migrate(settings)
    config = uvicorn_config(partial(_new_worker, configuration), settings)
    with ExitStack() as stack:
        listener = stack.enter_context(bind(settings.host, settings.port))
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        fields = {"url": f"http://{host}:{settings.port}", "upstream": settings.upstream.partition("?")[0]}
        log.info("starting", extra={"fields": fields | {"mode": settings.mode, "database": database_name}})
        if settings.workers == 1:
            server = uvicorn.Server(config)
            with suppress(KeyboardInterrupt):
                server.run([listener])
            sys.exit(0 if server.started else 1)
        # Workers read this as they import the metrics library.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = stack.enter_context(tempfile.TemporaryDirectory(prefix="toolmend-"))
        Supervisor(config, listener, Reloader(configuration), _new_worker).run()


def migrate(settings: Settings) -> str:
    """Returns the database's name, which holds no password."""
    database = Database(settings.database)
    database.migrate()
    database.close()
    return database.name


def uvicorn_config(new_worker: Callable[[], Any], settings: Settings) -> uvicorn.Config:
    return uvicorn.Config(
        new_worker,
        factory=True,
        workers=settings.workers,
        log_config=None,
        access_log=False,
        lifespan="on",
        http=f"{__package__}.drain:DrainedConnection",
        ws="none",
        proxy_headers=False,
        server_header=False,
        date_header=False,
        # Longer than load balancers keep an idle connection, so that they close it first.
        timeout_keep_alive=75,
        # A backstop: the drain has ended every request and connection by then.
        timeout_graceful_shutdown=int(settings.drain_seconds) + 2,
        timeout_worker_healthcheck=60,
    )


def _new_worker(configuration: Configuration) -> Any:
    from proxy.server.app import Worker

    configure_logging(configuration.settings.log_format)
    return Worker(configuration)


def bind(host: str, port: int) -> socket.socket:
    """Bound but not yet listening, so that nobody connects before a worker is ready."""
    family, kind, protocol, _, address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
    listener = socket.socket(family, kind, protocol)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, os.name == "posix")
    listener.bind(address)
    return listener


def _allow_many_connections() -> None:
    # A stream takes two descriptors, and the usual soft limit is 1,024.
    with suppress(ImportError, ValueError, OSError):
        import resource

        soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 65536)), hard))

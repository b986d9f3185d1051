"""`toolmend run`: starts a proxy, runs a command against it, and says what was mended."""

import os
import shutil
import socket
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from proxy.cli.output import BAD_INPUT, fail, reporting_errors, tell
from proxy.launch.agents import ANY_COMMAND, Model, agent_of

if TYPE_CHECKING:
    from proxy.config.loading import Configuration
    from proxy.launch.plan import Plan

# As in a shell.
_NOT_RUNNABLE, _NOT_FOUND = 126, 127


def run(
    command: Annotated[list[str], typer.Argument(metavar="-- COMMAND…", help="codex, claude, opencode, qwen or any.")],
    upstream: Annotated[
        str | None, typer.Option(metavar="URL", help="The model's server. By default the command's own.")
    ] = None,
    model: Annotated[str | None, typer.Option(help="The model that the command is to ask for.")] = None,
    context: Annotated[
        int | None, typer.Option(min=1024, metavar="TOKENS", help="For opencode: the model's context. Default: 128000")
    ] = None,
    database: Annotated[
        str | None, typer.Option(metavar="URL", help="Keeps the journal. By default it is temporary.")
    ] = None,
    log: Annotated[Path | None, typer.Option(help="A file to add the proxy's log to.")] = None,
) -> None:
    """Run a coding agent, or any command, through a proxy of its own. TOOLMEND_* variables apply.

    Example: toolmend run --upstream http://127.0.0.1:8080/v1 --model qwen3 -- codex
    """
    agent = agent_of(command[0])
    if not shutil.which(command[0]):
        fail(f"{command[0]}: there is no such command, or it is not executable", status=_NOT_FOUND)
    if agent.needs_model and not model:
        fail(f"{agent.name} has to be told its model: add --model NAME before the --", status=BAD_INPUT)

    from proxy.launch.plan import make_plan
    from proxy.server.run import bind

    with (
        reporting_errors(),
        tempfile.TemporaryDirectory(prefix="toolmend-") as folder,
        bind("127.0.0.1", 0) as listener,
    ):
        configuration = _configuration({"upstream": upstream, "database": database}, folder)
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        plan = make_plan(agent, command, Model(model, context), configuration, url, os.environ, Path(folder))
        _log_to(log, configuration.settings.log_format)
        if agent is not ANY_COMMAND:
            tell(f"{agent.name} goes through {url} to {plan.configuration.settings.upstream.partition('?')[0]}")
        raise typer.Exit(_carry_out(plan, listener))


def _configuration(flags: dict[str, str | None], folder: str) -> "Configuration":
    from proxy.config.loading import load_configuration

    configuration = load_configuration({name: value for name, value in flags.items() if value is not None})
    # Once the command has ended, nobody waits for a request that is still open.
    own: dict[str, Any] = {"workers": 1, "drain_seconds": 0}
    if "database" not in configuration.settings.model_fields_set:
        own["database"] = f"sqlite:///{folder}/toolmend.db"
    return replace(configuration, settings=configuration.settings.model_copy(update=own))


def _log_to(path: Path | None, log_format: str) -> None:
    from proxy.observe.logs import configure_logging

    try:
        configure_logging(log_format, path or Path(os.devnull))
    except OSError as error:
        fail(f"--log: can't write to {path}: {error.strerror}", status=BAD_INPUT)


def _carry_out(plan: "Plan", listener: socket.socket) -> int:
    from proxy.launch.background import NotStarted, serving
    from proxy.launch.child import run_child
    from proxy.launch.summary import summary

    try:
        with serving(plan.configuration, listener) as worker:
            status = run_child(plan.command, plan.environment)
    except NotStarted:
        fail("the proxy did not start; --log FILE shows why")
    except OSError as error:
        fail(f"can't run {plan.command[0]}: {error.strerror}", status=_NOT_RUNNABLE)
    tell(*summary(worker.metrics.exposition().decode()))
    return status

"""The commands."""

import io
import sys
from functools import partial
from importlib.metadata import version
from typing import Annotated, cast

import typer

from proxy.cli import approvals, apps, audit, cases, config, limits, lint, offline, report, run, serve, sync, tools
from proxy.cli.output import fail, print_table

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def main(show_version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False) -> None:
    """A proxy that checks, repairs and re-prompts the tool calls of language models.

    Example: toolmend serve --upstream http://127.0.0.1:11434/v1
    """
    # Whatever the locale, `tools get > FILE` has to give a file that `tools put` takes back.
    cast(io.TextIOWrapper, sys.stdout).reconfigure(encoding="utf-8", errors="backslashreplace")
    if show_version:
        print(f"toolmend {version('toolmend')}")
        raise typer.Exit


def demo(
    ui: Annotated[bool, typer.Option("--ui", help="Also fill the dashboard, and stay up.")] = False,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The dashboard's port. Default: 8787")] = None,
) -> None:
    """See toolmend at work on a scripted provider. Needs no key and no network.

    Example: toolmend demo --ui
    """
    from proxy.demo.run import run_demo

    if port is None:
        port = 8787 if ui else 0
    try:
        run_demo(port, partial(print_table, ruled=True), ui=ui)
    except OSError as error:
        fail(f"can't listen on port {port}: {error.strerror}; choose another with --port")


_RUNNING, _FILES, _SERVER = "Run the proxy", "Try tools and policies, with no model", "Manage a running server"

app.command(rich_help_panel=_RUNNING)(serve.serve)
# Flags after the command's name are the command's, even with no `--`.
app.command(rich_help_panel=_RUNNING, context_settings={"allow_interspersed_args": False})(run.run)
app.command(rich_help_panel=_RUNNING)(demo)
app.add_typer(config.app, name="config", rich_help_panel=_RUNNING)

for command in (offline.check, cases.test, audit.audit, lint.lint):
    app.command(rich_help_panel=_FILES)(command)

app.command(rich_help_panel=_SERVER)(report.report)
tools.app.command()(sync.sync)
for name, group in {"tools": tools, "approvals": approvals, "limits": limits, "apps": apps}.items():
    app.add_typer(group.app, name=name, rich_help_panel=_SERVER)

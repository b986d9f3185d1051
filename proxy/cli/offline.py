"""`toolmend check`, which needs no model."""

import asyncio
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from proxy.cli.output import BAD_INPUT, AsJson, fail, print_json, reporting_errors, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token
from proxy.cli.tools import read_sources

if TYPE_CHECKING:
    from proxy.core.checker import Checker, Trial
    from tool_registry.tool import Tool


def check(
    name: Annotated[str, typer.Argument(help="The tool's name, as the model wrote it.")],
    arguments: Annotated[str, typer.Argument(help="The arguments, as the model wrote them; - reads standard input.")],
    tool: Annotated[
        list[Path] | None, typer.Option(metavar="PATH", help="A tool file or folder to use in place of a server.")
    ] = None,
    answer: Annotated[bool, typer.Option("--answer", help="Check a reply's text as a structured answer.")] = False,
    caller: Annotated[str | None, typer.Option(metavar="JSON", help="Who asks, as a JSON object.")] = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Try a call with no model. Exits 1 if it would be re-prompted, denied or held.

    Example: toolmend check refund '{"amount": "40",}' --tool refund.yaml
    """
    if arguments == "-":
        arguments = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    who = _read_caller(caller) if caller else None
    if tool:
        checker = checker_of([found for _, found in read_sources(tool)])
        (result,) = try_here([partial(checker.try_call, name, arguments, is_answer=answer, caller=who)])
    else:
        result = Remote(server, token, app).call(
            "POST", "check", {"name": name, "arguments": arguments, "answer": answer, "caller": who}
        )
    if as_json:
        print_json(result)
    else:
        print_result(result)
    raise typer.Exit(result["outcome"] in ("invalid", "denied", "held"))


def _read_caller(text: str) -> dict[str, Any]:
    from proxy.errors import ProxyError
    from proxy.session.caller import read_caller

    try:
        return read_caller([text.encode(errors="replace")])
    except ProxyError as error:
        fail(error.message.replace("client: x-toolmend-caller", "--caller"), status=BAD_INPUT)


def print_result(result: dict[str, Any]) -> None:
    if result["arguments"]:
        say(f"{result['outcome']}: {result['arguments']}")
    else:
        say(result["outcome"])
    if result["mode"] != "enforce":
        say(f"  mode    {result['mode']}: the app gets it as it was sent")
    for repair in result["repairs"]:
        say(f"  repair  {repair['path'] or '/'}  {repair['repair']}")
    for fault in result["violations"]:
        rule = f"  [{fault['rule']}]" if "rule" in fault else ""
        say(f"  fault   {fault['path'] or '/'}  {fault['message']}{rule}")
    for name in result.get("shadow_rules", ()):
        say(f"  shadow  {name}")
    for name in result.get("approval_rules", ()):
        say(f"  approve {name}")
    for name in result.get("not_checked", ()):
        say(f"  assumed {name}: only a real call asks a service, or reads what a limit has used")


def checker_of(tools: "list[Tool]") -> "Checker":
    from proxy.core.checker import Checker
    from proxy.core.model.settings import CheckSettings
    from tool_registry.apps import Registration
    from tool_registry.catalog import Catalog

    return Checker(Catalog({tool.name: Registration(tool) for tool in tools}), CheckSettings())


def try_here(trials: "Sequence[Callable[[], Trial]]") -> list[dict[str, Any]]:
    """As a server runs them, so that a check that runs away is ended in the same way."""
    from proxy.errors import ProxyError
    from proxy.executor.checks import CheckExecutor
    from proxy.executor.steps import in_steps

    async def run() -> list[dict[str, Any]]:
        executor = CheckExecutor()
        try:
            return [(await in_steps(executor.run_slow, trial)).as_json() for trial in trials]
        finally:
            await executor.close()

    try:
        with reporting_errors():
            return asyncio.run(run())
    except ProxyError as error:
        fail(error.message.removeprefix("toolmend: "))

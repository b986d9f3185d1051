"""`toolmend check`, which needs no model."""

import asyncio
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from proxy.cli.output import AsJson, fail, print_json, reporting_errors, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token
from proxy.cli.tools import read_sources

if TYPE_CHECKING:
    from proxy.repair.trial import Bench, Trial


def check(
    name: Annotated[str, typer.Argument(help="The tool's name, as the model wrote it.")],
    arguments: Annotated[str, typer.Argument(help="The arguments, as the model wrote them; - reads standard input.")],
    tool: Annotated[list[Path] | None, typer.Option(help="A tool file or folder to use in place of a server.")] = None,
    answer: Annotated[bool, typer.Option("--answer", help="Check a reply's text as a structured answer.")] = False,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Try a call with no model. Exits 1 if it would be re-prompted or denied."""
    if arguments == "-":
        arguments = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if tool:
        bench = bench_of(tool)
        with reporting_errors():
            trial = (bench.answer if answer else bench.trial)(name, arguments)
        (result,) = asyncio.run(try_here([trial]))
    else:
        # An older server refuses an option that it does not know.
        options = {"answer": True} if answer else {}
        result = Remote(server, token, app).call("POST", "check", {"name": name, "arguments": arguments, **options})
    if as_json:
        print_json(result)
    else:
        print_result(result)
    raise typer.Exit(result["outcome"] in ("invalid", "denied"))


def print_result(result: dict[str, Any]) -> None:
    if result["arguments"]:
        say(f"{result['outcome']}: {result['arguments']}")
    else:
        say(result["outcome"])
    if result.get("mode", "enforce") != "enforce":
        say(f"  mode    {result['mode']}: the app gets it as it was sent")
    for repair in result["repairs"]:
        say(f"  repair  {repair['path'] or '/'}  {repair['repair']}")
    for fault in result["violations"]:
        rule = f"  [{fault['rule']}]" if "rule" in fault else ""
        say(f"  fault   {fault['path'] or '/'}  {fault['message']}{rule}")
    for name in result.get("shadow_rules", ()):
        say(f"  shadow  {name}")


def bench_of(sources: list[Path]) -> "Bench":
    from proxy.repair.trial import Bench
    from tool_registry.apps import Registration
    from tool_registry.catalog import Catalog

    return Bench(Catalog({tool.name: Registration(tool) for _, tool in read_sources(sources)}))


async def try_here(trials: "list[Trial]") -> list[dict[str, Any]]:
    from proxy.errors import ProxyError
    from proxy.executor.checks import CheckExecutor
    from proxy.repair.findings import TOO_COSTLY, Verdict
    from proxy.repair.trial import result_of, try_call
    from tool_registry.budget import OverBudget

    async def verdict_on(trial: "Trial") -> Verdict:
        try:
            return await executor.run(trial.size, try_call, trial)
        except OverBudget:
            return Verdict(trial.arguments, faults=[TOO_COSTLY])

    executor = CheckExecutor()
    try:
        return [result_of(await verdict_on(trial)) for trial in trials]
    except ProxyError as error:
        fail(error.message.removeprefix("toolmend: "))
    finally:
        await executor.close()

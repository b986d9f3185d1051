"""`toolmend lint`."""

from typing import Annotated, Any, Literal

import typer

from proxy.cli.output import BAD_INPUT, AsJson, fail, print_json, print_table, say
from proxy.cli.tools import Mcp, OptionalSources, read_all
from tool_registry.lint_severities import MILDEST_FIRST, SEVERITIES, reaches

FailOn = Annotated[
    Literal["info", "warning", "error", "never"], typer.Option(help="The mildest severity that gives exit status 1.")
]
Ignore = Annotated[list[str] | None, typer.Option(metavar="FINDING", help="Leave it out. Repeat, or use commas.")]


def lint(
    sources: OptionalSources = None,
    mcp: Mcp = None,
    ignore: Ignore = None,
    fail_on: FailOn = "info",
    as_json: AsJson = False,
) -> None:
    """Find what in a tool's definition leads to bad calls. Exits 1 on findings, and 2 on a file that is wrong.

    Example: toolmend lint tools/ --fail-on warning
    """
    from tool_registry.lint import lint as findings_of

    ignored = _finding_names(ignore or [])
    tools = read_all(sources, mcp)
    findings = [
        {"file": file, "tool": tool.name, **found.shown()}
        for file, tool in tools
        for found in findings_of(tool)
        if found.name not in ignored
    ]
    if as_json:
        print_json({"data": findings})
    elif findings:
        _print_findings(findings)
    else:
        say(f"No findings in {', '.join(tool.name for _, tool in tools)}.")
    raise typer.Exit(_fails(findings, fail_on))


def _finding_names(given: list[str]) -> set[str]:
    names = {name.strip() for name in ",".join(given).split(",")} - {""}
    if unknown := sorted(names - SEVERITIES.keys()):
        fail(f"--ignore: {unknown[0]} is no finding; there are {', '.join(sorted(SEVERITIES))}", status=BAD_INPUT)
    return names


def _fails(findings: list[dict[str, Any]], fail_on: FailOn) -> bool:
    return fail_on != "never" and any(reaches(found["severity"], fail_on) for found in findings)


def _print_findings(findings: list[dict[str, Any]]) -> None:
    gravest_first = sorted(findings, key=lambda found: MILDEST_FIRST.index(found["severity"]), reverse=True)
    rows = [[found[key] for key in ("tool", "path", "name", "severity", "advice")] for found in gravest_first]
    print_table(("Tool", "Path", "Finding", "Severity", "Advice"), rows)
    severities = [found["severity"] for found in findings]
    say("\n" + ", ".join(f"{severity}: {severities.count(severity)}" for severity in reversed(MILDEST_FIRST)))

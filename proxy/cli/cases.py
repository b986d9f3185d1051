"""`toolmend test`: runs policies against cases, with no server or model."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from proxy.cli.offline import checker_of, print_result, try_here
from proxy.cli.output import AsJson, print_json, reporting_errors, say
from proxy.cli.tools import ToolFiles, read_sources

if TYPE_CHECKING:
    from proxy.config.cases import Case


def test(
    files: Annotated[list[Path], typer.Argument(help="YAML or JSON files of cases.")],
    tool: ToolFiles,
    as_json: AsJson = False,
) -> None:
    """Run policies against cases. Exits 1 on a miss, and 2 on a file that is wrong.

    Example: toolmend test cases.yaml --tool refund.yaml
    """
    tools = []
    for _, found in read_sources(tool):
        # A policy is tested before it is switched on.
        if found.policy.mode == "off":
            found = found.model_copy(update={"policy": found.policy.model_copy(update={"mode": "shadow"})})
        tools.append(found)
    try_call = checker_of(tools).try_call
    with reporting_errors():
        cases = [case for path in files for case in _cases_in(path)]
    trials = [
        partial(try_call, case.call.name, case.call.arguments, schema=case.schema_text, **case.options)
        for case in cases
    ]
    results = list(map(_compared, cases, try_here(trials)))
    missed = [result for result in results if result["miss"]]
    if as_json:
        print_json({"data": results})
    else:
        for result in missed:
            say(f"MISS {result['name']}: {result['miss']}")
            print_result(result)
        say(f"{len(results) - len(missed)} of {len(results)} cases passed.")
    raise typer.Exit(bool(missed))


def _cases_in(path: Path) -> "list[Case]":
    from proxy.config.cases import read_cases
    from proxy.config.documents import read_file
    from tool_registry.errors import InvalidDocument

    document = read_file(path)
    try:
        return read_cases(document)
    except InvalidDocument as error:
        raise error.inside(str(path)) from error


def _compared(case: "Case", result: dict[str, Any]) -> dict[str, Any]:
    return {"name": case.name, "expect": case.expect, "miss": _miss(case, result), **result}


def _miss(case: "Case", result: dict[str, Any]) -> str | None:
    faults = result["violations"]
    # Or a misspelt name would pass every case that expects `invalid`.
    if any(fault["kind"] == "name" and not fault["path"] for fault in faults):
        return "no tool or pattern has this call's name"
    if result["outcome"] != case.expect:
        return f"expected {case.expect}"
    broken = [
        *(fault.get("rule") for fault in faults),
        *result.get("shadow_rules", ()),
        *result.get("approval_rules", ()),
    ]
    if case.rule and case.rule not in broken:
        return f"expected it to break the rule {case.rule}"
    return None

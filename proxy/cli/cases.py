"""`toolmend test`: runs policies against cases, with no server or model."""

import asyncio
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from proxy.cli.offline import bench_of, print_result, try_here
from proxy.cli.output import AsJson, print_json, reporting_errors, say

if TYPE_CHECKING:
    from proxy.repair.cases import Case
    from proxy.repair.trial import Bench, Trial


def test(
    files: Annotated[list[Path], typer.Argument(help="YAML or JSON files of cases.")],
    tool: Annotated[list[Path], typer.Option(help="A tool file or folder. May be repeated.")],
    as_json: AsJson = False,
) -> None:
    """Run policies against cases. Exits 1 on a miss, and 2 on a file that is wrong."""
    bench = bench_of(tool)
    with reporting_errors():
        cases = [case for path in files for case in _cases_in(path)]
        trials = [_trial_of(case, replace(bench, schema=case.schema_text)) for case in cases]
    results = list(map(_compared, cases, asyncio.run(try_here(trials))))
    missed = [result for result in results if result["miss"]]
    if as_json:
        print_json({"data": results})
    else:
        for result in missed:
            say(f"MISS {result['name']}: {result['miss']}")
            print_result(result)
        say(f"{len(results) - len(missed)} of {len(results)} cases passed.")
    raise typer.Exit(bool(missed))


def _trial_of(case: "Case", bench: "Bench") -> "Trial":
    return (bench.answer if case.answer else bench.trial)(case.call.name, case.call.arguments, case.history)


def _cases_in(path: Path) -> "list[Case]":
    from proxy.config.documents import read_file
    from proxy.repair.cases import read_cases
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
    if case.rule and case.rule not in [*(fault.get("rule") for fault in faults), *result.get("shadow_rules", ())]:
        return f"expected it to break the rule {case.rule}"
    return None

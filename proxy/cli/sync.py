"""`toolmend tools sync`: makes a server's tools those of a folder."""

import difflib
import io
import json
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Annotated, Any, Literal

import typer

from proxy.cli.output import AsJson, fail, print_json, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token
from proxy.cli.tools import Sources, read_sources

Json = dict[str, Any]
Action = Literal["create", "update", "delete", "unchanged", "keep"]

_TO_DO = "{create} to create, {update} to update, {delete} to delete, {unchanged} unchanged."
_DONE = "{create} created, {update} updated, {delete} deleted, {unchanged} unchanged."


@dataclass(frozen=True)
class Step:
    """`keep` is for a tool that only the server has."""

    name: str
    action: Action
    diff: str = ""


def sync(
    sources: Sources,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Show the diff, and change nothing.")] = False,
    prune: Annotated[bool, typer.Option("--prune", help="Delete the registered tools that the files lack.")] = False,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Show how the files differ from the registered tools, and apply that: all of it, or none.

    Example: toolmend tools sync tools/ --prune --dry-run
    """
    remote = Remote(server, token, app)
    wanted = {tool.name: tool.document() for _, tool in read_sources(sources)}
    present = {tool["name"]: tool for tool in remote.call("GET", "tools")["data"]}
    steps = [_step(name, present.get(name), wanted.get(name), prune=prune) for name in sorted(wanted | present)]
    if not dry_run and any(step.diff for step in steps):
        _apply(remote, wanted, present, prune=prune)
    if as_json:
        print_json({"data": list(map(asdict, steps)), "dry_run": dry_run})
    else:
        _print_steps(steps, dry_run=dry_run)


def _apply(remote: Remote, wanted: dict[str, Json], present: dict[str, Json], *, prune: bool) -> None:
    documents = [document for name, document in wanted.items() if not _is_declared(present.get(name))]
    remote.call("PUT", "tools", documents, prune=prune)


def _step(name: str, present: Json | None, wanted: Json | None, *, prune: bool) -> Step:
    if present is None:
        return Step(name, "create", _diff(name, None, wanted))
    if wanted is None and (_is_declared(present) or not prune):
        return Step(name, "keep")
    diff = _diff(name, _document_of(present), wanted)
    if not diff:
        return Step(name, "unchanged")
    if _is_declared(present):
        fail(f"{name} differs, but the server reads it from {present['file']}; change it there. Nothing was written.")
    return Step(name, "update" if wanted else "delete", diff)


def _is_declared(present: Json | None) -> bool:
    return present is not None and present["source"] == "file"


def _document_of(shown: Json) -> Json:
    from tool_registry.tool import Tool

    return {key: value for key, value in shown.items() if key in Tool.model_fields}


def _diff(name: str, before: Json | None, after: Json | None) -> str:
    lines = difflib.unified_diff(_lines(before), _lines(after), f"server/{name}", f"files/{name}", lineterm="")
    return "\n".join(lines)


def _lines(document: Json | None) -> list[str]:
    from ruamel.yaml import YAML

    if document is None:
        return []
    text = io.StringIO()
    # With sorted keys, as the server compares them.
    YAML().dump(json.loads(json.dumps(document, sort_keys=True)), text)
    return text.getvalue().splitlines()


def _print_steps(steps: list[Step], *, dry_run: bool) -> None:
    for step in steps:
        if step.diff:
            say(f"{step.diff}\n")
    counts: Counter[str] = Counter(step.action for step in steps)
    say((_TO_DO if dry_run else _DONE).format_map(counts))
    if kept := [step.name for step in steps if step.action == "keep"]:
        say(f"Only on the server, and kept: {', '.join(kept)}.")
    if dry_run:
        say("This was a dry run: nothing was written.")

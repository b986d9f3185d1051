"""`toolmend report`: the journal's statistics and suggestions."""

from typing import Annotated, Any

import typer

from proxy.cli.output import AsJson, print_json, print_table, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token

_ROWS = 20


def report(
    days: Annotated[float | None, typer.Option(help="How far back to look. By default, all that is kept.")] = None,
    tool: Annotated[str | None, typer.Option(help="Only this tool.")] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Show what models get wrong, what it costs, and what would fix it."""
    remote = Remote(server, token, app)
    stats = remote.call("GET", "stats", days=days, tool=tool, model=model)
    suggestions = remote.call("GET", "suggestions", days=days, tool=tool, model=model)["data"]
    if as_json:
        print_json(stats | {"suggestions": suggestions})
        return
    totals = stats["totals"]
    if not totals["calls"]:
        remote.call("GET", "tools")  # fails if there is no such app
        say("The journal has no calls for that period. Send some through toolmend, with --journal summary or values.")
        return
    say(f"{totals['calls']:,} calls since {stats['since'][:16].replace('T', ' ')} UTC.")
    say(f"Re-prompts cost {totals['retry_tokens']:,} tokens and {totals['retry_seconds']:,.1f} s.")
    shadowed = bool(totals["invalid"])
    _outcomes("Tool", [(_tool(row), row) for row in stats["tools"][:_ROWS]], shadowed)
    _outcomes("Model", [(row["model"], row) for row in stats["models"][:_ROWS]], shadowed)
    changed = [row for row in stats["tools"] if len(row["versions"]) > 1][:_ROWS]
    _outcomes("Version", [(f"{_tool(t)} {_version(v)}", v) for t in changed for v in t["versions"]], shadowed)
    if stats["fields"]:
        say()
        ends = [end for end in _headings(shadowed) if end != "valid"]
        rows = [
            (
                _tool(f),
                f["field"] or "(whole call)",
                f["kind"],
                f"{f['share']:.1%}",
                *(f[end] for end in ends),
            )
            for f in stats["fields"][:_ROWS]
        ]
        print_table(("Tool", "Field", "Fault", ">Of calls", *(_headings(shadowed)[end] for end in ends)), rows)
    for suggestion in suggestions:
        say(f"\n{_tool(suggestion)}: {suggestion['summary']}\n  {suggestion['evidence']['text']}")
        if suggestion["change"]:
            say(f"  It would have saved {suggestion['saved']} re-prompts. Its id is {suggestion['id']}.")
        if suggestion["note"]:
            say(f"  {suggestion['note']}")


def _outcomes(heading: str, rows: list[tuple[str, Any]], shadowed: bool) -> None:
    shares = _headings(shadowed)
    if rows:
        say()
        cells = [
            (
                name,
                f"{row['calls']:,}",
                *(f"{row['shares'][share]:.1%}" for share in shares),
                f"{row['retry_tokens']:,}",
            )
            for name, row in rows
        ]
        print_table((heading, ">Calls", *shares.values(), ">Retry tokens"), cells)


def _headings(shadowed: bool) -> dict[str, str]:
    headings = {"valid": ">Right", "repaired": ">Repaired", "reprompted": ">Re-prompted", "lost": ">Lost"}
    return headings | ({"invalid": ">Invalid (shadow)"} if shadowed else {})


def _tool(row: Any) -> str:
    return str(row["tool"] if row["app"] == "default" else f"{row['app']}/{row['tool']}")


def _version(row: Any) -> str:
    return f"v{row['version']}" if row["version"] else "unversioned"

"""`toolmend report`: the journal's statistics and suggestions."""

from typing import Annotated, Any

import typer

from proxy.cli.output import AsJson, print_json, print_table, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token
from proxy.dialects.answer_forms import UNNAMED

_ROWS = 20
_HEADINGS = {"valid": ">Right", "repaired": ">Repaired", "reprompted": ">Re-prompted", "lost": ">Lost"}


def report(
    days: Annotated[float | None, typer.Option(help="How far back to look. By default, all that is kept.")] = None,
    tool: Annotated[str | None, typer.Option(help="Only this tool.")] = None,
    model: Annotated[str | None, typer.Option(help="Only this model.")] = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Show what models get wrong, what it costs, and what would fix it.

    Example: toolmend report --days 1 --tool refund
    """
    remote = Remote(server, token, app)
    stats = remote.call("GET", "stats", days=days, tool=tool, model=model)
    suggestions = remote.call("GET", "suggestions", days=days, tool=tool, model=model)["data"]
    if as_json:
        print_json(stats | {"suggestions": suggestions})
        return
    if not stats["totals"]["calls"] and not stats["totals"]["turns"]:
        remote.call("GET", "tools")  # fails if there is no such app
        say("The journal has no calls for that period. Send some through toolmend, with --journal summary or values.")
        _print_rules(stats)
        return
    _print_stats(stats)
    _print_rules(stats)
    for suggestion in suggestions:
        _print_suggestion(suggestion)


def _print_stats(stats: Any) -> None:
    totals = stats["totals"]
    calls = "1 call" if totals["calls"] == 1 else f"{totals['calls']:,} calls"
    say(f"{calls} since {stats['since'][:16].replace('T', ' ')} UTC.")
    cost = "an unreported number of" if totals["retry_tokens"] is None else _tokens(totals)
    say(f"Re-prompts cost {cost} tokens and {totals['retry_seconds']:,.1f} s.")
    headings = dict(_HEADINGS)
    if totals["invalid"]:
        headings["invalid"] = ">Invalid (shadow)"
    for outcome in ("repaired", "denied", "held"):
        in_shadow = totals[f"shadow_{outcome}"]
        if in_shadow:
            headings[outcome] = (
                f">Would be {outcome}" if in_shadow == totals[outcome] else f">{outcome.title()}, or would be"
            )
        elif totals[outcome]:
            headings[outcome] = f">{outcome.title()}"
    _print_turns(stats["models"][:_ROWS])
    _print_outcomes("Tool", [(_tool(row), row) for row in stats["tools"][:_ROWS]], headings)
    _say_how_many(len(stats["tools"]), "tools")
    _print_outcomes("Model", [(row["model"], row) for row in stats["models"][:_ROWS] if row["calls"]], headings)
    _say_how_many(len(stats["models"]), "models")
    _print_outcomes("Version", _versions_of_changed(stats["tools"]), headings)
    if stats["fields"]:
        _print_fields(stats["fields"][:_ROWS], headings)
        _say_how_many(stats.get("fields_total", len(stats["fields"])), "fields")


def _print_turns(models: list[Any]) -> None:
    rows = []
    for model in models:
        if turns := model["turns"]:
            counts = (turns[name] for name in ("turns", "no_call", "stopped_short", "upstream_failed"))
            rows.append((model["model"], *counts, model["failed"] or 0, model["repeated"] or 0))
    if rows:
        say()
        print_table(("Model", ">Turns", ">No call", ">Stopped short", ">Upstream failed", ">Errors", ">In vain"), rows)


def _tokens(row: Any) -> str:
    if row["retry_tokens"] is None:
        return "not reported"
    return f"{'at least ' * bool(row['unreported'])}{row['retry_tokens']:,}"


def _say_how_many(count: int, what: str) -> None:
    if count > _ROWS:
        say(f"{_ROWS} of {count:,} {what}. --json has more.")


def _versions_of_changed(tools: list[Any]) -> list[tuple[str, Any]]:
    changed = [tool for tool in tools if len(tool["versions"]) > 1][:_ROWS]
    return [(f"{_tool(tool)} {_version(row)}", row) for tool in changed for row in tool["versions"] if row["calls"]]


def _print_fields(fields: list[Any], headings: dict[str, str]) -> None:
    ends = {end: heading for end, heading in headings.items() if end in fields[0]}
    if any(row["denied"] for row in fields):
        ends["denied"] = ">Against a rule"
    rows = [
        (
            _tool(row),
            row["field"] or "(whole call)",
            ", ".join(one["kind"] for one in row["kinds"]),
            f"{row.get('rate', row['share']):.1%}",
            *(row[end] for end in ends),
        )
        for row in fields
    ]
    say()
    print_table(("Tool", "Field", "Fault", ">Of calls", *ends.values()), rows)


def _print_rules(stats: Any) -> None:
    if rules := stats.get("rules"):
        say()
        rows = [(_tool(row), row["rule"], row["held"], row["broken"], row["broken_in_shadow"]) for row in rules]
        print_table(("Policy", "Rule", ">Passed", ">Broken", ">Broken in shadow"), rows)
    for row in stats.get("never_matched", ()):
        what = f"the rule {row['rule']} of {_tool(row)}" if row["rule"] else f"the registered tool {_tool(row)}"
        say(f"Never matched a call: {what}.")


def _print_suggestion(suggestion: Any) -> None:
    say(f"\n{_tool(suggestion)}: {suggestion['summary']}\n  {suggestion['evidence']['text']}")
    if suggestion["change"]:
        say(f"  It would have saved {suggestion['saved']} re-prompts. Its id is {suggestion['id']}.")
    if suggestion["note"]:
        say(f"  {suggestion['note']}")


def _print_outcomes(heading: str, rows: list[tuple[str, Any]], shares: dict[str, str]) -> None:
    if rows:
        say()
        cells = [
            (
                name,
                f"{row['calls']:,}",
                *(f"{row[share] / row['calls']:.1%}" for share in shares),
                _tokens(row),
            )
            for name, row in rows
        ]
        print_table((heading, ">Calls", *shares.values(), ">Retry tokens"), cells)


def _tool(row: Any) -> str:
    name = str(row["tool"] if row["app"] == "default" else f"{row['app']}/{row['tool']}")
    return f"{name} (answer)" if row.get("answer") and row["tool"] != UNNAMED else name


def _version(row: Any) -> str:
    return f"v{row['version']}" if row["version"] else "unversioned"

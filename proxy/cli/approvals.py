"""`toolmend approvals …`: the calls that wait for a person, on a running server."""

from typing import Annotated, Any
from urllib.parse import quote

import typer

from proxy.cli.output import AsJson, print_json, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token

app = typer.Typer(
    help="Decide about calls that need approval.\n\nExample: toolmend approvals list", no_args_is_help=True
)

_Id = Annotated[str, typer.Argument(help="As `approvals list` shows it.")]
_Note = Annotated[str | None, typer.Option(help="For the record. The app and the model never see it.")]


@app.command("list")
def list_approvals(
    status: Annotated[str, typer.Option(help="waiting, approved, refused, used, expired, decided or all.")] = "waiting",
    limit: Annotated[int, typer.Option(min=1, max=1000, help="How many to show, newest first.")] = 100,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Show what waits.

    Example: toolmend approvals list --status decided
    """
    answer = Remote(server, token, app).call("GET", "approvals", status=status, limit=limit)
    if as_json:
        print_json(answer)
        return
    for approval in answer["data"]:
        _print(approval)
        say()
    if answer["data"]:
        say(f"{len(answer['data'])} of {answer['total']}.")
    else:
        say("Nothing waits." if status == "waiting" else "There are none.")


@app.command()
def approve(
    id: _Id, note: _Note = None, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False
) -> None:
    """Let that very call through, once.

    Example: toolmend approvals approve apr_4f2a --note 'Agreed by phone'
    """
    answer = Remote(server, token, None).call("POST", f"approvals/{quote(id, safe='')}/approve", {"note": note})
    (print_json if as_json else _print)(answer)


@app.command()
def refuse(
    id: _Id, note: _Note = None, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False
) -> None:
    """Deny that very call.

    Example: toolmend approvals refuse apr_4f2a --note 'Already refunded'
    """
    answer = Remote(server, token, None).call("POST", f"approvals/{quote(id, safe='')}/refuse", {"note": note})
    (print_json if as_json else _print)(answer)


def _print(approval: dict[str, Any]) -> None:
    lines = {
        "call": f"{approval['tool']} {approval['arguments_json']}",
        "rule": f"{approval['rule']}: {approval['message']}",
        "because": approval["detail"],
        "also": approval["other_rules"] and f"needs a yes for {', '.join(approval['other_rules'])}",
        "caller": approval["caller"] is not None and approval["caller_json"],
        "user": approval["last_words"],
        "decided": approval["decision"]
        and f"{approval['decision']} by {approval['decided_by']} at {approval['decided_at']}",
        "note": approval["note"],
        "expires": approval["status"] != "used" and approval["expires_at"],
    }
    say(f"{approval['id']}  {approval['status']}  app {approval['app']}")
    for label, text in lines.items():
        if text:
            # Or a user's words could pass for the lines of another approval.
            say(f"  {label:8}{text}".replace("\n", "\\n"))

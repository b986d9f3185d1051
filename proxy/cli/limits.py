"""`toolmend limits …`: what the limits of a running server have used."""

from typing import Annotated
from urllib.parse import quote

import typer

from proxy.cli.output import AsJson, print_json, print_table, say
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token

app = typer.Typer(
    help="See what limits have used, and release an entry.\n\nExample: toolmend limits list", no_args_is_help=True
)

_Per = Annotated[str | None, typer.Option(help="Only this share, such as a user's id.")]


@app.command("list")
def list_limits(
    per: _Per = None, app: App = None, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False
) -> None:
    """Show each limit's hundred fullest shares.

    Example: toolmend limits list --per ann
    """
    answer = Remote(server, token, app).call("GET", "limits", per=per)
    if as_json:
        print_json(answer)
        return
    rows = []
    for limit in answer["data"]:
        for share in limit["shares"] or [{"per": per, "used": 0, "left": limit["max"]}]:
            terms = (limit["app"], limit["policy"], limit["limit"], limit["within"])
            rows.append((*terms, share["per"], share["used"], share["left"]))
    if rows:
        print_table(("App", "Policy", "Limit", "Within", "Per", ">Used", ">Left"), rows)
    else:
        say("No policy has a limit.")


@app.command()
def entries(
    policy: str,
    limit: Annotated[str, typer.Argument(help="Its name, such as limit-1.")],
    per: _Per = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Show the newest thousand calls that a limit counts.

    Example: toolmend limits entries refund daily --per ann
    """
    path = f"limits/{quote(policy, safe='')}/{quote(limit, safe='')}/entries"
    answer = Remote(server, token, app).call("GET", path, per=per, limit=1000)
    if as_json:
        print_json(answer)
        return
    columns = ("id", "time", "per", "tool", "amount", "request_id", "released_by")
    headings = (">Entry", "Time", "Per", "Tool", ">Amount", "Request", "Released by")
    print_table(headings, ([entry[name] for name in columns] for entry in answer["data"]))


@app.command()
def release(entry: int, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False) -> None:
    """Stop counting a call that the app got and did not carry out.

    Example: toolmend limits release 17
    """
    answer = Remote(server, token, None).call("POST", f"limits/entries/{entry}/release")
    if as_json:
        print_json(answer)
    else:
        say(f"Entry {entry}, of {answer['amount']} under {answer['policy']}, no longer counts.")

"""`toolmend apps …`: the apps of a running server, and their settings."""

from typing import Annotated, Any

import typer

from proxy.cli.output import BAD_INPUT, AsJson, fail, print_json, print_table, reporting_errors, say
from proxy.cli.remote import DEFAULT_SERVER, Remote, Server, Token
from proxy.config.app_settings import check_app_name

app = typer.Typer(
    help="Show and change the apps of a running server.\n\nExample: toolmend apps set shop mode=shadow",
    no_args_is_help=True,
)

_NOT_SETTINGS = ("name", "version", "source", "kill_switch")


@app.command("list")
def list_apps(server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False) -> None:
    """List the apps, each with its own settings.

    Example: toolmend apps list --json
    """
    answer = Remote(server, token, None).call("GET", "apps")
    if as_json:
        print_json(answer)
        return
    rows = [(each["name"], each["source"], "\n".join(_settings_of(each))) for each in answer["data"]]
    print_table(("App", "Source", "Own settings"), rows)


@app.command("set")
def set_settings(
    name: str,
    settings: Annotated[list[str] | None, typer.Argument(metavar="[SETTING=VALUE]…", show_default=False)] = None,
    unset: Annotated[
        list[str] | None, typer.Option(help="A setting to go back to the server's, or the file's.")
    ] = None,
    create: Annotated[bool, typer.Option("--create", help="Make the app if it does not exist.")] = False,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Change some of an app's settings, and keep the rest. mode=off is the kill switch.

    Example: toolmend apps set shop --create mode=shadow max_retries=1
    """
    with reporting_errors():
        check_app_name(name)
    given = dict(map(_pair, settings or ()))
    changes = dict.fromkeys(map(_spelt, unset or ())) | given
    if not changes and not create:
        fail("name a change, such as mode=shadow or --unset mode", status=BAD_INPUT)
    remote = Remote(server, token, None)
    before = {each["name"]: each for each in remote.call("GET", "apps")["data"]}
    if create and name not in before:
        after = remote.call("PUT", f"apps/{name}", given)
    else:
        after = remote.call("PATCH", f"apps/{name}", changes)
    if as_json:
        print_json(after)
    else:
        _print_changes(list(changes), before.get(name, {}), after)


def _print_changes(settings: list[str], before: dict[str, Any], after: dict[str, Any]) -> None:
    if not before:
        say(f"Created {after['name']}.")
    for setting in settings:
        say(f"{after['name']}: {setting} is {after.get(setting, 'unset')} (it was {before.get(setting, 'unset')}).")


def _pair(assignment: str) -> tuple[str, str]:
    setting, equals, value = assignment.partition("=")
    if not equals:
        fail(f"{assignment}: expected SETTING=VALUE, such as mode=shadow", status=BAD_INPUT)
    return _spelt(setting), value


def _spelt(setting: str) -> str:
    return setting.replace("-", "_")


def _settings_of(shown: dict[str, Any]) -> list[str]:
    lines = [f"{setting}={value}" for setting, value in shown.items() if setting not in _NOT_SETTINGS]
    if switch := shown.get("kill_switch"):
        lines.append(f"(switched off by {switch['author']} at {switch['since']})")
    return lines

"""`toolmend config check`, which reads what `serve` would, and starts nothing."""

from typing import Annotated, Any

import typer

from proxy.cli.output import BAD_INPUT, AsJson, fail, print_json, print_table, reporting_errors, say
from proxy.cli.serve import given_flags, with_setting_flags
from proxy.config.settings import Settings
from tool_registry.apps import App

app = typer.Typer(
    help="Work with the config file.\n\nExample: toolmend config check toolmend.yaml", no_args_is_help=True
)


@app.command()
@with_setting_flags
def check(
    file: Annotated[str | None, typer.Argument(help="The config file, as with --config.")] = None,
    as_json: AsJson = False,
    **flags: Any,
) -> None:
    """Check the config file and its tools, with the flags and variables of `serve`. Exits 2 if one is wrong.

    Example: toolmend config check toolmend.yaml --host 0.0.0.0
    """
    from proxy.config.loading import load_configuration

    with reporting_errors():
        configuration = load_configuration(given_flags(flags | {"config": file or flags["config"]}))
    if not configuration.snapshot.stamps:
        fail("name a config file to check, or tools with --tools", status=BAD_INPUT)
    apps = [_summary(app, configuration.settings) for _, app in sorted(configuration.declared.items())]
    if as_json:
        print_json({"data": apps})
        return
    rows = [(app["name"], app["mode"], len(app["tools"]), ", ".join(app["keys"])) for app in apps]
    print_table(("App", "Mode", ">Tools", "Keys"), rows)
    say("\nThe configuration is valid.")


def _summary(app: App, settings: Settings) -> dict[str, Any]:
    """It has no value that a variable may have made secret."""
    from proxy.config.keys import KEY_SETTINGS

    return {
        "name": app.name,
        "mode": settings.of_app(app.settings).mode,
        "tools": sorted(app.tools),
        "keys": [setting for setting in KEY_SETTINGS if getattr(app.keys, setting)],
    }

"""`toolmend serve`, with a flag for each field of `Settings`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from proxy.cli.output import fail, reporting_errors
from proxy.config.app_settings import AppSettings
from proxy.config.removed import REMOVED_SWITCHES
from proxy.config.settings import Settings


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, [])}


def serve(**flags: Any) -> None:
    """Run the proxy. Each flag is also a variable: --max-retries is TOOLMEND_MAX_RETRIES."""
    from proxy.config.loading import load_configuration
    from proxy.server import run

    with reporting_errors():
        configuration = load_configuration(given_flags(flags))
        try:
            run.serve(configuration)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "that is no host name")
            fail(f"can't listen on {configuration.settings.host}:{configuration.settings.port}: {cause}")


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    option = typer.Option(
        help=field.description,
        metavar=_metavar(field),
        show_default=str(field.default) if field.default else False,
        rich_help_panel="Settings that an app can override" if name in AppSettings.model_fields else "Server",
    )
    kind = _kind(name, field)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Annotated[kind, option])


def _kind(name: str, field: FieldInfo) -> Any:
    if name == "tools":
        return list[Path] | None
    if field.annotation is bool:
        return bool | None
    # Values stay text here, so that one model checks flags, variables and files alike.
    return str | None


def _metavar(field: FieldInfo) -> str | None:
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return "|".join(get_args(kind))
    return "N" if field.annotation in (int, float) else None


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a flag for each setting, in place of its `**flags`."""
    *own, _ = inspect.signature(command).parameters.values()
    parameters = [*own, *(_flag(name, field) for name, field in Settings.model_fields.items())]
    # Hidden, and there only so that the error can name the upgrade step.
    removed = Annotated[bool | None, typer.Option(hidden=True)]
    for name in REMOVED_SWITCHES:
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=removed))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


with_setting_flags(serve)

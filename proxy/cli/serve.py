"""`toolmend serve`, with a flag for each field of `Settings`."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from proxy.cli.output import fail, reporting_errors
from proxy.config.removed import REMOVED_SWITCHES
from proxy.config.settings import Settings

_PANELS = {
    "Upstream": ("upstream", "upstream_timeout"),
    "What is checked": (
        "mode",
        "profile",
        "recover_calls",
        "structured_output",
        "unknown_keys",
        "unknown_tools",
        "stopped_short",
    ),
    "Re-prompts": ("max_retries", "on_exhausted", "retry_model", "language", "feedback_template", "exhausted_message"),
    "Changes to requests": ("heal_requests", "inject_rules", "strict"),
    "Approvals": ("approval_wait", "approval_expiry", "approval_webhook"),
    "Records": ("journal", "usage"),
    "Server": (
        "config",
        "tools",
        "host",
        "port",
        "workers",
        "database",
        "admin_token",
        "signing_secret",
        "journal_days",
        "drain_seconds",
        "log_format",
    ),
}
_METAVARS = {
    "URL": ("upstream", "approval_webhook", "database"),
    "SECONDS": ("upstream_timeout", "approval_wait", "approval_expiry", "drain_seconds"),
    "PATH": ("config", "tools"),
}


def given_flags(flags: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in flags.items() if value not in (None, [])}


def serve(**flags: Any) -> None:
    """Run the proxy.

    Each flag is also a variable and a key of the config file: --max-retries is TOOLMEND_MAX_RETRIES and max_retries.

    An app can have its own value for any that is not under Server.

    Example: toolmend serve --upstream http://127.0.0.1:11434/v1 --tools tools/
    """
    from proxy.config.loading import load_configuration
    from proxy.server import run

    with reporting_errors():
        configuration = load_configuration(given_flags(flags))
        try:
            run.serve(configuration)
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", "that is no host name")
            fail(f"can't listen on {configuration.settings.host}:{configuration.settings.port}: {cause}")


def _flag(name: str, panel: str) -> inspect.Parameter:
    field = Settings.model_fields[name]
    # The flag's own default is None, so that a variable or the file can speak.
    default = "on" if field.default is True else field.default
    option = typer.Option(
        help=f"{field.description} Default: {default}" if default else field.description,
        metavar=_metavar(name, field),
        show_default=False,
        rich_help_panel=panel,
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


def _metavar(name: str, field: FieldInfo) -> str | None:
    for kind in (field.annotation, *get_args(field.annotation)):
        if get_origin(kind) is Literal:
            return "|".join(get_args(kind))
    if field.annotation is bool:
        return None
    plain = "N" if field.annotation in (int, float) else "TEXT"
    return next((metavar for metavar, names in _METAVARS.items() if name in names), plain)


def with_setting_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Gives the command a flag for each setting, in place of its `**flags`."""
    *own, _ = inspect.signature(command).parameters.values()
    parameters = [*own, *(_flag(name, panel) for panel, names in _PANELS.items() for name in names)]
    # Hidden, and there only so that the error can name the upgrade step.
    removed = Annotated[bool | None, typer.Option(hidden=True)]
    for name in REMOVED_SWITCHES:
        parameters.append(inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=removed))
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


with_setting_flags(serve)

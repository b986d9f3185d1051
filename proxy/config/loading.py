"""Combines flags, variables and the config file, in that order of precedence."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from proxy.config.declarations import Declarations, settings_in
from proxy.config.documents import read_file
from proxy.config.expansion import expanded_settings
from proxy.config.keys import KEY_SETTINGS
from proxy.config.removed import refuse_removed
from proxy.config.settings import Settings, variables
from proxy.config.snapshot import Snapshot
from tool_registry.apps import App
from tool_registry.errors import InvalidDocument

_NEED_A_RESTART = ("host", "port", "workers", "database", "drain_seconds", "log_format", "config")


@dataclass(frozen=True)
class Configuration:
    """`declared` holds the apps and tools that files declare. With `flags` and `snapshot` they can be read again."""

    settings: Settings
    declared: dict[str, App]
    flags: dict[str, Any] = field(default_factory=dict, repr=False)
    snapshot: Snapshot = field(default_factory=Snapshot)
    awaiting_restart: tuple[str, ...] = ()


def load_configuration(flags: dict[str, Any]) -> Configuration:
    return _load(flags, Snapshot(), None)


def reload_configuration(running: Configuration, snapshot: Snapshot) -> Configuration:
    """Settings that need a restart keep their values. `snapshot` learns which files were tried, even if one is bad."""
    return _load(running.flags, snapshot, running.settings)


def _load(flags: dict[str, Any], snapshot: Snapshot, running: Settings | None) -> Configuration:
    environment = variables()
    given = environment | flags
    path = Path(given.get("config") or "")
    file = _config_file(snapshot.note(path), reloading=running is not None) if given.get("config") else {}
    tools, apps = file.pop("tools", None), file.pop("apps", None)
    try:
        wanted = _checked(file | given)
    except InvalidDocument as error:
        raise InvalidDocument((_source(at, flags, environment, path), why) for at, why in error.problems) from None
    held_back = _held_back(wanted, running or wanted)
    settings = wanted.model_copy(update=held_back)
    declared = Declarations(path, file.get("upstream"), settings, snapshot).read(apps, tools)
    return Configuration(settings, declared, flags, snapshot, tuple(held_back))


def _checked(settings: dict[str, Any]) -> Settings:
    refuse_removed(settings)
    try:
        return Settings.model_validate(settings)
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from None


def _config_file(path: Path, *, reloading: bool) -> dict[str, Any]:
    document = read_file(path)
    try:
        if document is None and reloading:
            # That is how it looks while a script writes it, and it would take every app and key away.
            raise InvalidDocument([("", "is empty; write {} for a file with no settings")])
        file = settings_in(document)
        if misplaced := [name for name in KEY_SETTINGS if name in file]:
            raise InvalidDocument((name, "belongs to an app; plain /v1 is `apps.default`") for name in misplaced)
        return expanded_settings(file)
    except InvalidDocument as error:
        raise error.inside(str(path)) from error


def _held_back(wanted: Settings, running: Settings) -> dict[str, Any]:
    return {name: getattr(running, name) for name in _NEED_A_RESTART if getattr(wanted, name) != getattr(running, name)}


def _source(place: str, flags: dict[str, Any], environment: dict[str, Any], config: Path) -> str:
    name = place.partition(".")[0]
    if name in flags:
        return "--" + name.replace("_", "-")
    return f"TOOLMEND_{name.upper()}" if name in environment else f"{config}: {place}"

"""Combines flags, variables and the config file, in that order of precedence."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from proxy.config.app_settings import check_app_name, read_app_settings
from proxy.config.documents import read_file
from proxy.config.settings import Settings, variables
from proxy.config.tool_files import load_tools
from tool_registry.apps import DEFAULT_APP, App, Registration
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tools, refuse_repeats
from tool_registry.tool import Tool


@dataclass(frozen=True)
class Configuration:
    """`declared` holds the apps and tools that files declare."""

    settings: Settings
    declared: dict[str, App]


def load_configuration(flags: dict[str, Any]) -> Configuration:
    environment = variables()
    given = environment | flags
    path = Path(given.get("config") or "")
    file = _settings(read_file(path), str(path)) if given.get("config") else {}
    tools, apps = file.pop("tools", None), file.pop("apps", None)
    try:
        settings = Settings.model_validate(file | given)
    except ValidationError as error:
        problems = InvalidDocument.from_pydantic(error).problems
        raise InvalidDocument((_source(at, flags, environment, path), why) for at, why in problems) from error
    return Configuration(settings, _declared(apps, tools, path, settings))


def _declared(apps: Any, tools: Any, path: Path, settings: Settings) -> dict[str, App]:
    """`apps` and `tools` are those sections of the config file at `path`."""
    try:
        declared = {name: _app(name, source, path.parent) for name, source in _mapping(apps, "apps").items()}
        shared = _tools(tools, path.parent)
    except InvalidDocument as error:
        raise error.inside(str(path)) from error
    default = declared.get(DEFAULT_APP, App(DEFAULT_APP))
    shared += [tool for _, tool in load_tools(settings.tools)] + [entry.tool for entry in default.tools.values()]
    declared[DEFAULT_APP] = App(DEFAULT_APP, default.settings, tools=_registered(shared), in_file=default.in_file)
    return declared


def _source(place: str, flags: dict[str, Any], environment: dict[str, Any], config: Path) -> str:
    name = place.partition(".")[0]
    if name in flags:
        return "--" + name.replace("_", "-")
    return f"TOOLMEND_{name.upper()}" if name in environment else f"{config}: {place}"


def _mapping(source: Any, place: str) -> dict[str, Any]:
    if source is None:
        return {}
    if not isinstance(source, dict):
        raise InvalidDocument([(place, "expected a mapping of names to values")])
    return source


def _settings(source: Any, place: str) -> dict[str, Any]:
    written = _mapping(source, place)
    # People copy settings from `--help`, hyphens and all.
    respelt = {key.replace("-", "_"): value for key, value in written.items()}
    if len(respelt) < len(written):
        raise InvalidDocument([(place, "a setting appears twice, with hyphens and with underscores")])
    return respelt


def _app(name: str, source: Any, folder: Path) -> App:
    try:
        check_app_name(name)
        own = _settings(source, "")
        tools = _registered(_tools(own.pop("tools", None), folder))
        return App(name, read_app_settings(own), tools=tools, in_file=True)
    except InvalidDocument as error:
        raise error.inside(f"apps.{name}") from error


def _tools(source: Any, folder: Path) -> list[Tool]:
    """Each entry is a tool, or the path of a file or folder, relative to the config file."""
    if source is None:
        return []
    entries = source if isinstance(source, list) else [source]
    tools: list[Tool] = []
    for position, entry in enumerate(entries):
        try:
            if isinstance(entry, str):
                tools += [tool for _, tool in load_tools([folder / entry])]
            else:
                tools += read_tools(entry)
        except InvalidDocument as error:
            raise error.inside(f"tools.{position}") from error
    return tools


def _registered(tools: list[Tool]) -> dict[str, Registration]:
    refuse_repeats(tools)
    return {tool.name: Registration(tool) for tool in tools}

"""The apps and tools that files declare."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from proxy.config.app_settings import check_app_name, read_app_settings
from proxy.config.expansion import expanded_settings, expanded_text
from proxy.config.keys import KEY_SETTINGS, read_keys
from proxy.config.settings import Settings
from proxy.config.snapshot import Snapshot
from proxy.config.tool_files import load_tools
from tool_registry.apps import DEFAULT_APP, App, Registration
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tools, refuse_repeats


@dataclass(frozen=True)
class Declarations:
    """`upstream` is the one at the top of the config file at `path`, whatever a flag or a variable says."""

    path: Path
    upstream: str | None
    server: Settings
    snapshot: Snapshot

    def read(self, apps: Any, tools: Any) -> dict[str, App]:
        """Takes those sections of the config file."""
        try:
            declared = {name: self._app(name, source) for name, source in _mapping(apps, "apps").items()}
            shared = self._tools(tools)
        except InvalidDocument as error:
            raise error.inside(str(self.path)) from error
        default = declared.get(DEFAULT_APP, App(DEFAULT_APP))
        shared += [*self._from_files(self.server.tools), *default.tools.values()]
        return declared | {DEFAULT_APP: replace(default, tools=_by_name(shared))}

    def _app(self, name: str, source: Any) -> App:
        try:
            check_app_name(name)
            own = expanded_settings(settings_in(source))
            tools = _by_name(self._tools(own.pop("tools", None)))
            written_keys = {setting: own.pop(setting) for setting in KEY_SETTINGS if setting in own}
            keys = read_keys(written_keys, own.get("upstream", self.upstream), self.server)
            if keys.upstream is not None:
                own["upstream"] = keys.upstream
            return App(name, read_app_settings(own), tools=tools, in_file=True, keys=keys)
        except InvalidDocument as error:
            raise error.inside(f"apps.{name}") from error

    def _tools(self, source: Any) -> list[Registration]:
        if source is None:
            return []
        entries = source if isinstance(source, list) else [source]
        tools: list[Registration] = []
        for position, entry in enumerate(entries):
            try:
                tools += self._entry(entry)
            except InvalidDocument as error:
                raise error.inside(f"tools.{position}") from error
        return tools

    def _entry(self, entry: Any) -> list[Registration]:
        """A tool, or the path of a file or folder, relative to the config file."""
        if not isinstance(entry, str):
            return [Registration(tool, file=str(self.path)) for tool in read_tools(entry)]
        expanded = expanded_text(entry)
        path = self.snapshot.note(self.path.parent / expanded)
        if expanded != entry and not os.path.exists(path):
            # Named as it is written: the variable may hold a secret, and no path.
            raise InvalidDocument([(entry, "No such file or directory")])
        return self._from_files([path])

    def _from_files(self, paths: list[Path]) -> list[Registration]:
        try:
            found = load_tools([self.snapshot.note(path) for path in paths])
        except OSError as error:  # a folder that can't be listed
            raise InvalidDocument([(str(error.filename), error.strerror or "cannot be read")]) from error
        return [Registration(tool, file=file) for file, tool in found]


def settings_in(source: Any) -> dict[str, Any]:
    written = _mapping(source, "")
    # People copy settings from `--help`, hyphens and all.
    respelt = {key.replace("-", "_"): value for key, value in written.items()}
    if len(respelt) < len(written):
        raise InvalidDocument([("", "a setting appears twice, with hyphens and with underscores")])
    return respelt


def _mapping(source: Any, place: str) -> dict[str, Any]:
    if source is None:
        return {}
    if not isinstance(source, dict):
        raise InvalidDocument([(place, "expected a mapping of names to values")])
    return source


def _by_name(tools: list[Registration]) -> dict[str, Registration]:
    refuse_repeats([entry.tool for entry in tools])
    return {entry.tool.name: entry for entry in tools}

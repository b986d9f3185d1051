"""Writes to the registry, in one author's name."""

import json
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from tool_registry.apps import DEFAULT_APP, FILE_VERSION
from tool_registry.errors import DatabaseUnavailable, DeclaredInFile, Forbidden, NotFound, StaleVersion
from tool_registry.registry import FRESH_SECONDS, Registry
from tool_registry.storage.history import APP_SETTINGS, KILL_SWITCH, History, Version, writing
from tool_registry.tool import Tool

Settings = dict[str, Any]


class Text(NamedTuple):
    """A document as it was written, or else empty. If it `matters`, other wording alone makes a new version."""

    text: str
    matters: bool
    is_by_hand: bool = False
    """Then it also replaces a text that said more. A program's JSON does not."""


@dataclass(frozen=True)
class Written:
    version: int
    created: bool
    changed: bool


@dataclass(frozen=True)
class Editor:
    """`on_write` hears of each new version, once it is committed."""

    registry: Registry
    author: str
    on_write: Callable[[Version], None]
    may_add_checks: bool = True
    """A check's address makes the server send requests there, as an `upstream` does."""

    def put_tools(self, app: str, tools: list[Tool], if_match: str | None = None) -> list[Written]:
        """Writes all of them or none."""
        with self._writing(app) as history:
            return [self._put(history, app, tool.name, tool.document(), if_match) for tool in tools]

    def put_tool(self, app: str, tool: Tool, text: Text, if_match: str | None = None) -> Written:
        with self._writing(app) as history:
            return self._put(history, app, tool.name, tool.document(), if_match, text)

    def replace_tools(self, app: str, tools: list[Tool]) -> tuple[list[Written], list[str]]:
        """As `put_tools`, and deletes the app's other stored tools in the same step. Also returns their names."""
        kept = {tool.name for tool in tools}
        with self._writing(app) as history:
            written = [self._put(history, app, tool.name, tool.document(), None) for tool in tools]
            stored = _stored_tools(history, app)
            others = [entry for entry in stored if entry.name not in kept and not self._in_file(app, entry.name)]
            for entry in others:
                history.append(app, entry.name, None, entry)
        return written, sorted(entry.name for entry in others)

    def revise_tool(
        self, app: str, tool: Tool, based_on: int, if_match: str | None = None, text: Text | None = None
    ) -> Written:
        """Writes only if the tool is still at the version that the revision started from, or still absent."""
        with self._writing(app) as history:
            self._refuse_file_entry(app, tool.name)
            last = history.last(app, tool.name)
            version = last.version if last and _exists(last) else FILE_VERSION
            if version != based_on:
                raise StaleVersion(f"{_describe(app, tool.name)} has changed meanwhile")
            return self._put(history, app, tool.name, tool.document(), if_match, text)

    def delete_tool(self, app: str, name: str, if_match: str | None = None) -> None:
        with self._writing(app) as history:
            self._put(history, app, name, None, if_match)

    def rollback(self, app: str, name: str, version: int, if_match: str | None = None) -> tuple[Tool, Written]:
        with self._writing(app) as history:
            self._refuse_file_entry(app, name)
            versions = history.versions(app, name)
            # The newest version of a deleted tool is its deletion.
            if if_match is not None and versions and not _exists(versions[0]):
                _require_match(if_match, versions[0].version, _describe(app, name))
                if_match = None
            for entry in versions:
                if entry.version == version and entry.document is not None:
                    written = self._put(history, app, name, entry.document, if_match, Text(entry.text or "", True))
                    return Tool.model_validate(entry.document), written
            raise NotFound(f"the tool {name!r} has no version {version}")

    def put_app(self, app: str, settings: Settings, if_match: str | None = None) -> Written:
        with self._writing() as history:
            return self._put(history, app, APP_SETTINGS, settings, if_match)

    def revise_app(
        self, app: str, revise: Callable[[Settings], Settings], if_match: str | None = None
    ) -> tuple[Settings, Written]:
        """Reads and writes under one lock, so that changes to different settings don't undo each other."""
        with self._writing(app) as history:
            last = history.last(app, APP_SETTINGS)
            settings = revise(last.document if last and last.document else {})
            return settings, self._put(history, app, APP_SETTINGS, settings, if_match)

    def set_kill_switch(self, app: str, *, off: bool, if_match: str | None = None) -> None:
        """For an app that a file declares."""
        if if_match is not None:
            _require_match(if_match, FILE_VERSION, _describe(app, APP_SETTINGS))
        with self._writing(app) as history:
            last = history.last(app, KILL_SWITCH)
            if _exists(last) != off:
                history.append(app, KILL_SWITCH, {"mode": "off"} if off else None, last)

    def delete_app(self, app: str, if_match: str | None = None) -> None:
        """Deletes its tools too. The app `default` only goes back to the server's settings."""
        with self._writing() as history:
            self._put(history, app, APP_SETTINGS, None, if_match)
            if app != DEFAULT_APP:
                for entry in _stored_tools(history, app):
                    history.append(app, entry.name, None, entry)

    @contextmanager
    def _writing(self, app: str = DEFAULT_APP) -> Iterator[History]:
        with writing(self.registry.database, self.author) as history:
            if app not in self.registry.declared and not _exists(history.last(app, APP_SETTINGS)):
                raise NotFound(f"there is no app {app!r}")
            yield history
        for entry in history.appended:
            self.on_write(entry)
        # The write has landed; if this read fails, the next refresh picks it up.
        with suppress(DatabaseUnavailable):
            self.registry.refresh()
        time.sleep(FRESH_SECONDS)

    def _put(
        self, history: History, app: str, name: str, document: Any, if_match: str | None, text: Text | None = None
    ) -> Written:
        self._refuse_file_entry(app, name)
        last = history.last(app, name)
        current = last if _exists(last) else None
        version = _version_of(app, name, current)
        if if_match is not None:
            _require_match(if_match, version, _describe(app, name))
        if version is None and document is None:
            raise NotFound(f"{_describe(app, name)} does not exist")
        is_reworded = text and current and _is_reworded(current, document, text)
        if version is not None and _holds(current, document) and not is_reworded:
            return Written(version, created=False, changed=False)
        if not self.may_add_checks and (addresses := _addresses_in(document)):
            known: list[Any] = [entry.tool.document() for entry in self.registry.app(app).tools.values()]
            known += [entry.document for entry in history.versions(app, name)]
            if addresses.difference(*map(_addresses_in, known)):
                raise Forbidden(
                    f"{_describe(app, name)} has a check at a new address, which needs the server's admin token"
                )
        appended = history.append(app, name, document, last, (text and text.text) or None)
        return Written(appended.version, created=not current, changed=True)

    def _in_file(self, app: str, name: str) -> bool:
        declared = self.registry.declared.get(app)
        if declared is None:
            return False
        return declared.in_file if name == APP_SETTINGS else name in declared.tools

    def _refuse_file_entry(self, app: str, name: str) -> None:
        if self._in_file(app, name):
            raise DeclaredInFile(f"{_describe(app, name)} is declared in a file; change it there")


def _stored_tools(history: History, app: str) -> list[Version]:
    entries = history.newest(app=app)
    return [entry for entry in entries if _exists(entry) and entry.name not in (APP_SETTINGS, KILL_SWITCH)]


def _addresses_in(document: Any) -> set[str]:
    return {check["url"] for check in (document or {}).get("policy", {}).get("checks", ())}


def _describe(app: str, name: str) -> str:
    return f"the app {app!r}" if name == APP_SETTINGS else f"the tool {name!r}"


def _exists(entry: Version | None) -> bool:
    return entry is not None and entry.document is not None


def _version_of(app: str, name: str, current: Version | None) -> int | None:
    if current:
        return current.version
    # The default app exists before anything is written.
    if (app, name) == (DEFAULT_APP, APP_SETTINGS):
        return FILE_VERSION
    return None


def _holds(current: Version | None, document: Any) -> bool:
    stored = current.document if current else None
    # As JSON, because Python takes 1 and true for equal.
    return json.dumps(stored, sort_keys=True) == json.dumps(document, sort_keys=True)


def _is_reworded(current: Version, document: Any, text: Text) -> bool:
    has_other_text = bool(text.matters or (text.is_by_hand and current.text)) and text.text != (current.text or "")
    return has_other_text or _orders_in(current.document) != _orders_in(document)


def _orders_in(value: Any) -> list[list[str]]:
    """Of the keys of an object, only the order of its `properties` is its author's."""
    if isinstance(value, list):
        return [order for item in value for order in _orders_in(item)]
    if not isinstance(value, dict):
        return []
    own = [list(value["properties"])] if isinstance(value.get("properties"), dict) else []
    return own + _orders_in([value[key] for key in sorted(value)])


def _require_match(if_match: str, version: int | None, subject: str) -> None:
    if version is None:
        raise StaleVersion(f"If-Match does not hold: {subject} does not exist")
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}
    if tags.isdisjoint(("*", str(version))):
        raise StaleVersion(f"If-Match does not hold: {subject} is at version {version}")

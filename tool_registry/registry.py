"""The apps and their tools: read from memory, written through the database."""

import json
import threading
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from typing import Any

from tool_registry.apps import DEFAULT_APP, FILE_VERSION, App, Registration
from tool_registry.errors import DatabaseUnavailable, DeclaredInFile, NotFound, StaleVersion
from tool_registry.storage.database import WAIT_SECONDS, Database
from tool_registry.storage.history import APP_SETTINGS, History, Version, reading, writing
from tool_registry.tool import Tool


@dataclass(frozen=True)
class Written:
    version: int
    created: bool
    changed: bool


class Registry:
    """`declared` holds what files declare. It hides stored entries of the same names, and can't be written."""

    def __init__(self, database: Database, declared: Mapping[str, App] | None = None) -> None:
        self._database = database
        self._declared = {DEFAULT_APP: App(DEFAULT_APP), **(declared or {})}
        self._stored: dict[str, App] = {}
        self._revision = 0
        self._refreshing = threading.Lock()
        self.apps: Mapping[str, App] = self._declared
        for app in self._declared.values():
            for registration in app.tools.values():
                registration.tool.policy.warm_up()

    def app(self, name: str) -> App:
        if name not in self.apps:
            raise NotFound(f"there is no app {name!r}")
        return self.apps[name]

    def tool(self, app: str, name: str) -> Registration:
        if found := self.app(app).tools.get(name):
            return found
        raise NotFound(f"the app {app!r} has no tool {name!r}")

    def refresh(self) -> None:
        """Take in what any process has written since the last call."""
        if not self._refreshing.acquire(timeout=WAIT_SECONDS):
            raise DatabaseUnavailable(f"the database {self._database.name} does not answer")
        try:
            with reading(self._database) as history:
                revision = history.revision()
                if revision == self._revision:
                    return
                restored_from_backup = revision < self._revision
                changes = history.newest(after_revision=0 if restored_from_backup else self._revision)
            self._stored = _updated({} if restored_from_backup else self._stored, changes)
            self._revision = revision
            names = self._declared.keys() | {name for name, app in self._stored.items() if app.version}
            self.apps = {name: _overlaid(self._stored.get(name), self._declared.get(name)) for name in sorted(names)}
        finally:
            self._refreshing.release()

    def versions(self, app: str, name: str) -> list[Version]:
        if self._in_file(app, name):
            return [Version(app, name, FILE_VERSION, self.tool(app, name).tool.document(), 0)]
        with reading(self._database) as history:
            if found := history.versions(app, name):
                return found
        raise NotFound(f"the app {app!r} has no tool {name!r}")

    def put_tools(self, app: str, tools: list[Tool], if_match: str | None = None) -> list[Written]:
        """Writes all of them or none."""
        with self._writing(app) as history:
            return [self._put(history, app, tool.name, tool.document(), if_match) for tool in tools]

    def revise_tool(self, app: str, tool: Tool, based_on: int, if_match: str | None = None) -> Written:
        """Writes only if the tool is still at the version that the revision started from, or still absent."""
        with self._writing(app) as history:
            self._refuse_file_entry(app, tool.name)
            last = history.last(app, tool.name)
            version = last.version if last and _exists(last) else FILE_VERSION
            if version != based_on:
                raise StaleVersion(f"{_describe(app, tool.name)} has changed meanwhile")
            return self._put(history, app, tool.name, tool.document(), if_match)

    def delete_tool(self, app: str, name: str, if_match: str | None = None) -> None:
        with self._writing(app) as history:
            self._put(history, app, name, None, if_match)

    def rollback(self, app: str, name: str, version: int, if_match: str | None = None) -> tuple[Tool, Written]:
        with self._writing(app) as history:
            self._refuse_file_entry(app, name)
            for entry in history.versions(app, name):
                if entry.version == version and entry.document is not None:
                    return Tool.model_validate(entry.document), self._put(history, app, name, entry.document, if_match)
            raise NotFound(f"the tool {name!r} has no version {version}")

    def put_app(self, app: str, settings: dict[str, Any], if_match: str | None = None) -> Written:
        with self._writing() as history:
            return self._put(history, app, APP_SETTINGS, settings, if_match)

    def delete_app(self, app: str, if_match: str | None = None) -> None:
        """Deletes its tools too. The app `default` only goes back to the server's settings."""
        with self._writing() as history:
            self._put(history, app, APP_SETTINGS, None, if_match)
            for entry in history.newest(app=app):
                if entry.document is not None and app != DEFAULT_APP:
                    history.append(app, entry.name, None, entry)

    @contextmanager
    def _writing(self, app: str = DEFAULT_APP) -> Iterator[History]:
        with writing(self._database) as history:
            if app not in self._declared and not _exists(history.last(app, APP_SETTINGS)):
                raise NotFound(f"there is no app {app!r}")
            yield history
        # The write has landed; if this read fails, the next refresh picks it up.
        with suppress(DatabaseUnavailable):
            self.refresh()

    def _put(self, history: History, app: str, name: str, document: Any, if_match: str | None) -> Written:
        self._refuse_file_entry(app, name)
        last = history.last(app, name)
        current = last if _exists(last) else None
        version = _version_of(app, name, current)
        if if_match is not None:
            _require_match(if_match, version, _describe(app, name))
        if version is None and document is None:
            raise NotFound(f"{_describe(app, name)} does not exist")
        if version is not None and _holds(current, document):
            return Written(version, created=False, changed=False)
        return Written(history.append(app, name, document, last).version, created=not current, changed=True)

    def _in_file(self, app: str, name: str) -> bool:
        declared = self._declared.get(app)
        if declared is None:
            return False
        return declared.in_file if name == APP_SETTINGS else name in declared.tools

    def _refuse_file_entry(self, app: str, name: str) -> None:
        if self._in_file(app, name):
            raise DeclaredInFile(f"{_describe(app, name)} is declared in a file; change it there and restart")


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


def _require_match(if_match: str, version: int | None, subject: str) -> None:
    if version is None:
        raise StaleVersion(f"If-Match does not hold: {subject} does not exist")
    tags = {tag.strip().removeprefix("W/").strip('"') for tag in if_match.split(",")}
    if tags.isdisjoint(("*", str(version))):
        raise StaleVersion(f"If-Match does not hold: {subject} is at version {version}")


def _updated(apps: dict[str, App], changes: list[Version]) -> dict[str, App]:
    by_app: defaultdict[str, list[Version]] = defaultdict(list)
    for entry in changes:
        by_app[entry.app].append(entry)
    return apps | {name: _updated_app(apps.get(name, App(name)), entries) for name, entries in by_app.items()}


def _updated_app(app: App, changes: list[Version]) -> App:
    tools = dict(app.tools)
    for entry in changes:
        if entry.name == APP_SETTINGS:
            version = FILE_VERSION if entry.document is None else entry.version
            app = replace(app, settings=entry.document or {}, version=version)
        elif entry.document is None:
            tools.pop(entry.name, None)
        else:
            tool = Tool.model_validate(entry.document)
            tool.policy.warm_up()
            tools[entry.name] = Registration(tool, entry.version, entry.created_at)
    return replace(app, tools=tools)


def _overlaid(stored: App | None, declared: App | None) -> App:
    if stored and declared:
        return replace(declared if declared.in_file else stored, tools={**stored.tools, **declared.tools})
    only = stored or declared
    assert only
    return only

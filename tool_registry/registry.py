"""The apps and their tools, in memory: what files declare, over what the database holds."""

import threading
import time
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from tool_registry.apps import DEFAULT_APP, FILE_VERSION, App, KillSwitch, Registration
from tool_registry.errors import DatabaseUnavailable, NotFound
from tool_registry.storage.database import WAIT_SECONDS, Database
from tool_registry.storage.history import APP_SETTINGS, KILL_SWITCH, Version, reading
from tool_registry.tool import Tool

FRESH_SECONDS = 0.03
"""How old a worker's view may be when a request comes, and so how long a write waits before it is acknowledged."""


class Registry:
    """`declared` holds what files declare. It hides stored entries of the same names, and can't be written."""

    apps: Mapping[str, App]
    declared: Mapping[str, App]

    def __init__(self, database: Database, declared: Mapping[str, App] | None = None) -> None:
        self.database = database
        self._stored: dict[str, App] = {}
        self._revision = 0
        self.read_at = 0.0
        """By `time.monotonic`. All that was committed before then is in `apps`."""
        self._refreshing = threading.Lock()
        # Never held across a query, so that files reload while the database is away.
        self._combining = threading.Lock()
        self.declare(declared or {})

    def app(self, name: str) -> App:
        if found := self.apps.get(name):
            return found
        raise NotFound(f"there is no app {name!r}")

    def tool(self, app: str, name: str) -> Registration:
        if found := self.app(app).tools.get(name):
            return found
        raise NotFound(f"the app {app!r} has no tool {name!r}")

    def declare(self, declared: Mapping[str, App]) -> None:
        """In place of what files declared before."""
        for app in declared.values():
            for registration in app.tools.values():
                registration.tool.policy.warm_up()
        self.declared = {DEFAULT_APP: App(DEFAULT_APP), **declared}
        self._combine()

    def refresh(self) -> None:
        """Take in what any process has written since the last call."""
        if not self._refreshing.acquire(timeout=WAIT_SECONDS):
            raise DatabaseUnavailable(f"the database {self.database.name} does not answer")
        try:
            began = time.monotonic()
            with reading(self.database) as history:
                revision = history.revision()
                if revision == self._revision:
                    self.read_at = began
                    return
                restored_from_backup = revision < self._revision
                changes = history.newest(after_revision=0 if restored_from_backup else self._revision)
            self._stored = _updated({} if restored_from_backup else self._stored, changes)
            self._revision = revision
            self._combine()
            self.read_at = began
        finally:
            self._refreshing.release()

    def versions(self, app: str, name: str) -> list[Version]:
        declared = self.declared.get(app)
        if declared and name in declared.tools:
            return [Version(app, name, FILE_VERSION, declared.tools[name].tool.document(), 0)]
        with reading(self.database) as history:
            if found := history.versions(app, name):
                return found
        raise NotFound(f"the app {app!r} has no tool {name!r}")

    def _combine(self) -> None:
        with self._combining:
            stored, declared = self._stored, self.declared
            names = declared.keys() | {name for name, app in stored.items() if app.version}
            self.apps = {name: _overlaid(stored.get(name, App(name)), declared.get(name)) for name in sorted(names)}


def _updated(apps: dict[str, App], changes: list[Version]) -> dict[str, App]:
    by_app: defaultdict[str, list[Version]] = defaultdict(list)
    for entry in changes:
        by_app[entry.app].append(entry)
    return apps | {name: _updated_app(apps.get(name, App(name)), entries) for name, entries in by_app.items()}


def _updated_app(app: App, changes: list[Version]) -> App:
    tools = dict(app.tools)
    for entry in changes:
        if entry.name in (APP_SETTINGS, KILL_SWITCH):
            app = _with_own_entry(app, entry)
        elif entry.document is None:
            tools.pop(entry.name, None)
        else:
            tool = Tool.model_validate(entry.document)
            tool.policy.warm_up()
            tools[entry.name] = Registration(tool, entry.version, entry.created_at, entry.author)
    return replace(app, tools=tools)


def _with_own_entry(app: App, entry: Version) -> App:
    if entry.name == KILL_SWITCH:
        switch = None if entry.document is None else KillSwitch(entry.author, entry.created_at)
        return replace(app, kill_switch=switch)
    if entry.document is None:
        return replace(app, settings={}, version=FILE_VERSION)
    return replace(app, settings=entry.document, version=entry.version)


def _overlaid(stored: App, declared: App | None) -> App:
    tools = {**stored.tools, **declared.tools} if declared else stored.tools
    if not declared or not declared.in_file:
        return replace(stored, tools=tools, kill_switch=None)
    if stored.kill_switch:
        return replace(
            declared, tools=tools, settings={**declared.settings, "mode": "off"}, kill_switch=stored.kill_switch
        )
    return replace(declared, tools=tools)

"""Finds what is registered for a tool: under its own name, and under every pattern that it fits."""

import re
import threading
from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import NamedTuple
from weakref import WeakKeyDictionary

from cachetools import LRUCache
from propcache import cached_property

from tool_registry.apps import FILE_VERSION, App, Registration
from tool_registry.combined import combined
from tool_registry.policy import Mode
from tool_registry.tool import Tool

_REMEMBERED = 4096
_MAX_REMEMBERED_NAME = 256


class _Pattern(NamedTuple):
    """Its fixed start and end rule out most names, with no pattern to compile."""

    start: str
    end: str
    text: str
    owner: str


class Catalog:
    def __init__(self, tools: Mapping[str, Registration]) -> None:
        self.tools = tools
        owned = [(text, name) for name, entry in tools.items() for text in entry.tool.match]
        self._patterns = [_pattern(text, name) for text, name in owned]
        self._owners: LRUCache[str, frozenset[str]] = LRUCache(_REMEMBERED)
        self._combined: LRUCache[tuple[object, ...], Registration] = LRUCache(_REMEMBERED)
        self._guarded: dict[Mode, list[Tool]] = {}
        # Sessions run in threads too.
        self._lock = threading.Lock()

    def __bool__(self) -> bool:
        return bool(self.tools)

    @cached_property
    def reads_history(self) -> bool:
        return any(entry.tool.reads_history for entry in self.tools.values())

    @cached_property
    def asks_approvals(self) -> bool:
        return any(rule.asks_approval for entry in self.tools.values() for rule in entry.tool.conditions)

    def find(self, *spellings: str, app_mode: Mode = "enforce") -> Registration | None:
        """Of a tool's `spellings`, the first that is registered is its own name, and gives the version."""
        own = next((name for name in spellings if name in self.tools), None)
        others = {owner for name in spellings for owner in self.matching(name) if owner != own}
        if not others:
            return self.tools[own] if own else None
        key = (own, frozenset(others), app_mode)
        with self._lock:
            if key not in self._combined:
                self._combined[key] = self._combine(own, sorted(others), app_mode)
            return self._combined[key]

    def beside(self, name: str) -> list[Tool]:
        """The registrations of other names that apply to a tool of this one."""
        return [self.tools[owner].tool for owner in sorted(self.matching(name) - {name})]

    def with_draft(self, tool: Tool) -> "Catalog":
        return Catalog({**self.tools, tool.name: Registration(tool)})

    def guarded(self, app_mode: Mode) -> list[Tool]:
        """The tools with a policy that has to hold before a call goes out."""
        if app_mode not in self._guarded:
            tools = [entry.tool for entry in self.tools.values() if entry.tool.guards and app_mode != "off"]
            self._guarded[app_mode] = [tool for tool in tools if (tool.policy.mode or app_mode) == "enforce"]
        return self._guarded[app_mode]

    def matching(self, name: str) -> frozenset[str]:
        """The names of the registrations with a pattern that fits."""
        if not self._patterns:
            return frozenset()
        if len(name) > _MAX_REMEMBERED_NAME:
            return self._search(name)
        with self._lock:
            if name not in self._owners:
                self._owners[name] = self._search(name)
            return self._owners[name]

    def _search(self, name: str) -> frozenset[str]:
        return frozenset(
            owner
            for start, end, text, owner in self._patterns
            if name.startswith(start) and name.endswith(end) and fnmatchcase(name, text)
        )

    def _combine(self, own: str | None, others: list[str], app_mode: Mode) -> Registration:
        names = [own, *others] if own else others
        tool = combined([self.tools[name].tool for name in names], app_mode)
        return Registration(tool, self.tools[own].version if own else FILE_VERSION)


def _pattern(text: str, owner: str) -> _Pattern:
    fixed = re.split(r"[*?]", text)
    return _Pattern(fixed[0], fixed[-1], text, owner)


_CATALOGS: WeakKeyDictionary[App, Catalog] = WeakKeyDictionary()


def catalog_of(app: App) -> Catalog:
    if app not in _CATALOGS:
        _CATALOGS[app] = Catalog(app.tools)
    return _CATALOGS[app]

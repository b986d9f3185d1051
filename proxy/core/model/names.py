"""Finds the offered tool that a call's name stands for."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from propcache import cached_property

from proxy.core.model.excerpts import listed, shown
from proxy.core.model.findings import Fault, Repair
from tool_registry.spelling import fold, fold_tool_name

MAX_NAME_LENGTH = 256

Aliases = dict[tuple[str, str], tuple[str, str]]
"""The namespace and name under which the model was shown a tool, and the tool's own."""

_PREFIX = re.compile(r"^(?:functions?\.|tools?\.|default_api[.:])")
_LEADING_TOKENS = re.compile(r"^(?:\s*<[|｜][^<>]*[|｜]>)+")
# Tags alone. Text between them would be arguments, which must not be lost.
_TAGS_AROUND = re.compile(r"^\s*<tool_call>|(?:\s*</?(?:arg_key|arg_value|tool_call|tool_sep|function|invoke)>)++\s*$")
_TOKEN_START = re.compile(r"<[|｜]")
# What is left of harmony's `<|constrain|>json` once a server has stripped the token.
_CONTENT_TYPE = re.compile(r"\s+json$")


def qualified(namespace: str, name: str) -> str:
    return f"{namespace}.{name}" if namespace else name


def unknown_tool(name: str, names: Iterable[str]) -> Fault:
    return Fault("name", "unknown-tool", (), listed(names) or "none", shown(name))


class Names:
    """The offered tools, as pairs of namespace and name."""

    def __init__(
        self,
        tools: Iterable[tuple[str, str]],
        schemas: Mapping[tuple[str, str], bytes | None] | None = None,
        aliases: Aliases | None = None,
    ) -> None:
        self._tools = dict.fromkeys(tools)
        self._schemas = schemas or {}
        self._fields: dict[tuple[str, str], set[str]] = {}
        self._aliases = aliases or {}

    def __iter__(self) -> Iterator[str]:
        """As the model knows them."""
        shown_as = {tool: alias for alias, tool in self._aliases.items()}
        return (qualified(*shown_as.get(tool, tool)) for tool in self._tools)

    def resolve(self, name: str, namespace: str = "") -> tuple[tuple[str, str] | None, list[Repair]]:
        """The tool, if exactly one fits, and the repairs that it took. Similar is not the same."""
        if (namespace, name) in self._tools:
            return (namespace, name), []
        if (namespace, name) in self._aliases:
            return self._aliases[namespace, name], []
        # OpenAI gives a deferred or added tool its own name for a namespace.
        if namespace and namespace == name and not self._by_fold.get(fold_tool_name(qualified(namespace, name))):
            return self.resolve(name)

        spelled = self._without_tokens(name)
        if len(spelled) > MAX_NAME_LENGTH:
            return None, []
        repairs = []
        if spelled != name:
            repairs.append(Repair("name-control-token", "name"))
        spelled = qualified(namespace, spelled)
        if not self._fitting(spelled):
            spelled = _PREFIX.sub("", spelled)
            repairs.append(Repair("name-prefix", "name"))

        fits = self._fitting(spelled)
        if len(fits) != 1:
            return None, []
        if qualified(*fits[0]) != spelled or not repairs:
            repairs.append(Repair("name-case", "name"))
        return fits[0], repairs

    def knows(self, name: str) -> bool:
        return self.resolve(name)[0] is not None

    def has_field(self, name: str, key: str) -> bool:
        """Whether the tool's schema has a field of that name, at any depth. It takes no compiled schema to tell."""
        tool, _ = self.resolve(name)
        if tool is None:
            return False
        if tool not in self._fields:
            self._fields[tool] = _field_names(self._schemas.get(tool) or b"null")
        return fold(key) in self._fields[tool]

    def may_begin(self, start: str) -> bool:
        """Whether more characters could make `start` the name of a tool."""
        letters = _letters(start)
        return any(spelling.startswith(letters) for spelling in self._spellings)

    def _without_tokens(self, name: str) -> str:
        start, *after_tokens = _TOKEN_START.split(_LEADING_TOKENS.sub("", name[: MAX_NAME_LENGTH + 1]))
        if len(name) > MAX_NAME_LENGTH and not after_tokens:
            return name  # It goes on beyond the part that was read.
        name = _TAGS_AROUND.sub("", start).strip()
        if fold_tool_name(name) in self._by_fold:
            return name
        return _CONTENT_TYPE.sub("", name)

    def _fitting(self, spelled: str) -> list[tuple[str, str]]:
        """The tools of that very name, or else those that differ from it in case and separators."""
        alike = self._by_fold.get(fold_tool_name(spelled), [])
        return [tool for tool in alike if qualified(*tool) == spelled] or alike

    @cached_property
    def _by_fold(self) -> dict[str, list[tuple[str, str]]]:
        groups: dict[str, list[tuple[str, str]]] = {}
        for tool in self._tools:
            # Some servers leave the namespace out.
            for spelling in {fold_tool_name(qualified(*tool)), fold_tool_name(tool[1])}:
                groups.setdefault(spelling, []).append(tool)
        for alias, tool in self._aliases.items():
            groups.setdefault(fold_tool_name(alias[1]), [tool])
        return groups

    @cached_property
    def _spellings(self) -> list[str]:
        prefixes = ("", "function", "functions", "tool", "tools", "defaultapi")
        return [prefix + _letters(spelling) for spelling in self._by_fold for prefix in prefixes]


def _field_names(schema: bytes) -> set[str]:
    names: set[str] = set()

    def collect(body: dict[str, Any]) -> dict[str, Any]:
        if isinstance(body.get("properties"), dict):
            names.update(map(fold, body["properties"]))
        return body

    with suppress(ValueError, RecursionError):
        json.loads(schema, object_hook=collect)
    return names


def _letters(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()

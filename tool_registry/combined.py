"""Makes one tool of all the registrations that apply to a name, so that each of them holds."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TypeVar
from zoneinfo import ZoneInfo

from pydantic import JsonValue

from tool_registry.conditions import Condition
from tool_registry.policy import (
    ENDINGS_STRICTEST_FIRST,
    MAX_RETRIES,
    MODES_STRICTEST_FIRST,
    FieldPolicy,
    Mode,
    Policy,
    UnknownKeys,
)
from tool_registry.spelling import fold
from tool_registry.tool import Tool
from tool_registry.values import identity

T = TypeVar("T")

_KEYS_STRICTEST_FIRST: tuple[UnknownKeys, ...] = ("reprompt", "drop", "keep")


class _CombinedPolicy(Policy):
    """Its rules stay with their own policies, and are in the tool's `conditions`."""

    timezones: dict[str, str]

    def zone_of_default(self, field: str) -> ZoneInfo:
        return ZoneInfo(self.timezones[field])


class _CombinedTool(Tool):
    """`observed` are in shadow mode beside an enforced one: their rules record, and the rest has no say."""

    policy: _CombinedPolicy
    parts: list[Tool]
    observed: list[Tool]

    @property
    def schemas(self) -> list[dict[str, JsonValue]]:
        return [schema for part in self.parts for schema in part.schemas]

    @property
    def registrations(self) -> list[Tool]:
        return self.parts + self.observed

    @cached_property
    def conditions(self) -> list[Condition]:
        observed = [replace(condition, is_shadow=True) for part in self.observed for condition in part.conditions]
        return [condition for part in self.parts for condition in part.conditions] + observed


def combined(tools: Sequence[Tool], app_mode: Mode) -> Tool:
    """Where only one can have its way, as with a `fallback`, the first of `tools` does."""
    if len(tools) == 1:
        return tools[0]
    by_mode: dict[Mode, list[Tool]] = {}
    for tool in tools:
        by_mode.setdefault(tool.policy.mode or app_mode, []).append(tool)
    mode = min(by_mode, key=MODES_STRICTEST_FIRST.index)
    parts = by_mode.pop(mode)
    policy = _policy([part.policy for part in parts], mode)
    return _CombinedTool(name=tools[0].name, policy=policy, parts=parts, observed=by_mode.get("shadow", []))


def _policy(policies: list[Policy], mode: Mode) -> _CombinedPolicy:
    fields: dict[str, list[FieldPolicy]] = {}
    timezones: dict[str, str] = {}
    for policy in policies:
        for name, field in policy.fields.items():
            fields.setdefault(name, []).append(field)
            if field.default_expr:
                timezones.setdefault(name, policy.timezone)
    return _CombinedPolicy(
        fields={name: _field(stated) for name, stated in fields.items()},
        timezones=timezones,
        unknown_keys=_strictest([policy.unknown_keys for policy in policies], _KEYS_STRICTEST_FIRST),
        max_retries=_strictest([policy.max_retries for policy in policies], range(MAX_RETRIES + 1)),
        on_exhausted=_strictest([policy.on_exhausted for policy in policies], ENDINGS_STRICTEST_FIRST),
        mode=mode,
        fallback=_first(policy.fallback for policy in policies),
    )


def _field(stated: list[FieldPolicy]) -> FieldPolicy:
    return FieldPolicy(
        key_aliases=[alias for field in stated for alias in field.key_aliases],
        value_aliases=_agreed([pair for field in stated for pair in field.value_aliases.items()]),
        critical=any(field.critical for field in stated),
        default_expr=_first(field.default_expr for field in stated),
    )


def _agreed(aliases: list[tuple[str, JsonValue]]) -> dict[str, JsonValue]:
    """An alias with two meanings has none, and the model is asked."""
    meanings: dict[str, set[object]] = {}
    for alias, target in aliases:
        meanings.setdefault(fold(alias), set()).add(identity(target))
    return {alias: target for alias, target in aliases if len(meanings[fold(alias)]) == 1}


def _strictest(stated: Sequence[T | None], strictest_first: Iterable[T]) -> T | None:
    return next((option for option in strictest_first if option in stated), None)


def _first(stated: Iterable[T | None]) -> T | None:
    return next((option for option in stated if option is not None), None)

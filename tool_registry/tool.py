"""A registered tool, in the form that is stored and returned."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictBool, StrictInt, field_validator

from tool_registry.expressions import Expression
from tool_registry.values import Path

Mode = Literal["enforce", "shadow", "off"]
OnExhausted = Literal["auto", "message", "error", "passthrough"]
UnknownKeys = Literal["keep", "drop", "reprompt"]
Source = Literal["user", "tool", "system"]
MAX_RETRIES = 10
MODES_STRICTEST_FIRST: tuple[Mode, ...] = ("enforce", "shadow", "off")
ENDINGS_STRICTEST_FIRST: tuple[OnExhausted, ...] = ("error", "message", "auto", "passthrough")


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FieldPolicy(Document):
    key_aliases: list[str] = []
    value_aliases: dict[str, JsonValue] = {}
    critical: StrictBool = False
    default_expr: str | None = None
    grounded: Annotated[list[Source], Field(min_length=1)] | None = None

    @cached_property
    def default_expression(self) -> Expression | None:
        return None if self.default_expr is None else Expression(self.default_expr)


class Rule(Document):
    name: Annotated[str, Field(pattern=r"^\w[\w .-]{0,63}$")] | None = None
    check: str
    field: str | None = None
    message: str | None = None
    mode: Literal["enforce", "shadow"] = "enforce"
    on_fail: Literal["reprompt", "deny"] = "reprompt"

    @cached_property
    def expression(self) -> Expression:
        return Expression(self.check)


@dataclass(frozen=True)
class Grounded:
    field: str
    sources: tuple[Source, ...]


@dataclass(frozen=True)
class MaxRepeats:
    limit: int


@dataclass(frozen=True)
class Validators:
    """A Pydantic model's own validation. Only a process that has the model can run it, so it is never stored."""

    model: type[BaseModel]
    has_code: bool
    """Whether the model has functions of its own, and not only types."""


@dataclass(frozen=True)
class Condition:
    """What a policy asks of a call, beyond its schema. `policy` is the name that it is registered under."""

    policy: str
    name: str
    test: Rule | Grounded | MaxRepeats | Validators
    timezone: str = "UTC"
    is_shadow: bool = False

    @property
    def denies(self) -> bool:
        return isinstance(self.test, Rule) and self.test.on_fail == "deny" and not self.is_shadow

    @property
    def guards(self) -> bool:
        """Whether no call may go out unless this was shown to hold. `max_repeats` only breaks loops."""
        if isinstance(self.test, Validators):
            return not self.is_shadow and self.test.has_code
        return not self.is_shadow and not isinstance(self.test, MaxRepeats)

    @property
    def reads_history(self) -> bool:
        if isinstance(self.test, Rule):
            return self.test.expression.reads_history
        return isinstance(self.test, Grounded | MaxRepeats)


class Fallback(Document):
    name: str
    arguments: dict[str, JsonValue] = {}


class Policy(Document):
    fields: dict[str, FieldPolicy] = {}
    rules: list[Rule] = []
    max_repeats: Annotated[StrictInt, Field(ge=1)] | None = None
    timezone: str = "UTC"
    unknown_keys: UnknownKeys | None = None
    max_retries: Annotated[StrictInt, Field(ge=0, le=MAX_RETRIES)] | None = None
    on_exhausted: OnExhausted | None = None
    mode: Mode | None = None
    fallback: Fallback | None = None

    @field_validator("timezone")
    @classmethod
    def _known_zone(cls, name: str) -> str:
        try:
            ZoneInfo(name)
        except (ZoneInfoNotFoundError, ValueError, OSError):
            raise ValueError(f"unknown time zone {name!r}; use a name such as Europe/Oslo") from None
        return name

    def warm_up(self) -> None:
        """Compiles the expressions now, so that no request has to wait for that."""
        for source in [*(rule.check for rule in self.rules), *(field.default_expr for field in self.fields.values())]:
            if source:
                Expression(source)

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def zone_of_default(self, field: str) -> ZoneInfo:
        return self.zone

    def field(self, path: Path) -> FieldPolicy | None:
        return self.fields.get(dotted(path)) if self.fields else None

    def is_critical(self, path: Path) -> bool:
        """Whether the field, or one that it is nested under, is critical."""
        return bool(self._critical) and f"{dotted(path)}.".startswith(self._critical)

    def holds_critical(self, path: Path) -> bool:
        return self.is_critical(path) or any(prefix.startswith(f"{dotted(path)}.") for prefix in self._critical)

    @cached_property
    def _critical(self) -> tuple[str, ...]:
        return tuple(f"{name}." for name, field in self.fields.items() if field.critical)


class Tool(Document):
    """With no `parameters`, it is only a policy for the schema in the request."""

    name: Annotated[str, Field(pattern=r"^[\w:-][\w.:-]{0,127}$")]
    match: list[Annotated[str, Field(pattern=r"^[\w.:*?-]{1,128}$")]] = []
    description: str = ""
    parameters: dict[str, JsonValue] | None = None
    policy: Policy = Policy()

    @property
    def schemas(self) -> list[dict[str, JsonValue]]:
        return [] if self.parameters is None else [self.parameters]

    @cached_property
    def conditions(self) -> list[Condition]:
        policy = self.policy
        found = [
            Condition(self.name, rule.name or f"rule-{number}", rule, policy.timezone, rule.mode == "shadow")
            for number, rule in enumerate(policy.rules, 1)
        ]
        for name, field in policy.fields.items():
            if field.grounded:
                found.append(Condition(self.name, f"grounded:{name}", Grounded(name, tuple(field.grounded))))
        if policy.max_repeats:
            found.append(Condition(self.name, "max_repeats", MaxRepeats(policy.max_repeats)))
        return found

    @cached_property
    def reads_history(self) -> bool:
        return any(condition.reads_history for condition in self.conditions)

    @cached_property
    def guards(self) -> list[Condition]:
        return [condition for condition in self.conditions if condition.guards]

    @cached_property
    def guarded_fields(self) -> dict[str, set[str]]:
        """The top-level fields that those conditions read, by their names in lower case."""
        found: dict[str, set[str]] = {}
        for test in (condition.test for condition in self.guards):
            names = [steps[0] for steps in test.expression.fields] if isinstance(test, Rule) else []
            for name in [test.field.partition(".")[0]] if isinstance(test, Grounded) else names:
                found.setdefault(name.casefold(), set()).add(name)
        return found

    @cached_property
    def guarded_names(self) -> dict[str, str]:
        """The names that those conditions read at any depth, each by its lower case."""
        names: list[str] = []
        for test in (condition.test for condition in self.guards):
            if isinstance(test, Rule):
                names += [*chain(*test.expression.fields), *test.expression.item_fields]
            elif isinstance(test, Grounded):
                names += test.field.split(".")
        return {name.casefold(): name for name in names}

    def document(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)

    @property
    def source(self) -> bytes:
        return json.dumps(self.document()).encode()

    @cached_property
    def digest(self) -> bytes:
        """The same for tools of the same content, in any process."""
        return hashlib.sha256(self.source).digest()


def dotted(path: Path) -> str:
    """A path as a policy spells it: `items.*.price`."""
    return ".".join("*" if isinstance(step, int) else step for step in path)

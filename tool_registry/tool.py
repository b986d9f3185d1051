"""A registered tool, in the form that is stored and returned."""

import hashlib
import json
from functools import cached_property
from typing import Annotated, Any, Literal
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from pydantic import BaseModel, ConfigDict, Field, JsonValue, StrictBool, StrictInt, field_validator

from tool_registry.expressions import Expression
from tool_registry.values import Path

Mode = Literal["enforce", "shadow", "off"]
OnExhausted = Literal["auto", "message", "error", "passthrough"]
UnknownKeys = Literal["keep", "drop", "reprompt"]
MAX_RETRIES = 10


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class FieldPolicy(Document):
    key_aliases: list[str] = []
    value_aliases: dict[str, JsonValue] = {}
    critical: StrictBool = False
    default_expr: str | None = None

    @cached_property
    def default_expression(self) -> Expression | None:
        return None if self.default_expr is None else Expression(self.default_expr)


class Rule(Document):
    check: str
    field: str | None = None
    message: str | None = None

    @cached_property
    def expression(self) -> Expression:
        return Expression(self.check)


class Fallback(Document):
    name: str
    arguments: dict[str, JsonValue] = {}


class Policy(Document):
    fields: dict[str, FieldPolicy] = {}
    rules: list[Rule] = []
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
    name: Annotated[str, Field(pattern=r"^[\w:-][\w.:-]{0,127}$")]
    description: str = ""
    parameters: dict[str, JsonValue]
    policy: Policy = Policy()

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

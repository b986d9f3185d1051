"""A policy, as its owner writes it."""

import re
from collections.abc import Sequence
from decimal import Decimal
from functools import cached_property
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    StrictBool,
    StrictInt,
    field_validator,
    model_validator,
)

from tool_registry.expressions import Expression
from tool_registry.values import Path

Mode = Literal["enforce", "shadow", "off"]
OnExhausted = Literal["auto", "message", "error", "passthrough"]
UnknownKeys = Literal["keep", "drop", "reprompt"]
OnFail = Literal["reprompt", "deny", "approve"]
MAX_RETRIES = 10
MODES_STRICTEST_FIRST: tuple[Mode, ...] = ("enforce", "shadow", "off")
ENDINGS_STRICTEST_FIRST: tuple[OnExhausted, ...] = ("error", "message", "auto", "passthrough")

_ROLES = ("user", "tool", "system")
_SECONDS_IN = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_WINDOW_DAYS = 3660


def spelt(pattern: str, in_words: str) -> AfterValidator:
    # This module's `\w` takes in combining marks, which many scripts need.
    fits = regex.compile(pattern).fullmatch

    def checked(name: str) -> str:
        if not fits(name):
            raise ValueError(in_words)
        return name

    return AfterValidator(checked)


def _one_or_more(given: Any) -> Any:
    return [given] if isinstance(given, str) else given


def _a_number(given: Any) -> Any:
    if isinstance(given, str):
        raise ValueError("expected a number, with no quotes, commas or unit")
    if type(given) not in (int, float):
        raise ValueError("expected a number")
    return given


def _a_dotted_path(path: str) -> str:
    if "" in path.split(".") or re.search(r"\[|^\$\.|^/", path):
        raise ValueError("expected keys with dots between them, such as accounts.iban; it goes through lists by itself")
    return path


def _a_list_expression(given: Any) -> Any:
    """YAML reads `[caller.team, args.currency]` as a list of two texts."""
    is_list_of_texts = isinstance(given, list) and given and all(isinstance(part, str) for part in given)
    return f"[{', '.join(given)}]" if is_list_of_texts else given


def web_address(url: str, example: str = "https://example.com/path", instead: str = "") -> str:
    try:
        parts = urlsplit(url)
        is_web_address = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:  # its message quotes a part of the URL, which may be a secret
        is_web_address = False
    if not is_web_address or re.search(r"[\s#]", url):
        raise ValueError(f"expected a URL such as {example}")
    if parts.username or parts.password:
        raise ValueError(f"must not hold credentials{instead}")
    return url


Number = Annotated[int | float, BeforeValidator(_a_number)]
WebAddress = Annotated[str, AfterValidator(lambda url: web_address(url, instead="; requests to it are signed"))]
DottedPath = Annotated[str, AfterValidator(_a_dotted_path)]
RuleName = Annotated[
    str, spelt(r"\w[\w .-]{0,63}", "a name is a letter or a digit, then up to 63 of those, spaces, dots, _ and -")
]
ToolPattern = Annotated[
    str, spelt(r"[\w.:*?-]{1,128}", "a pattern is a tool's name, in which * stands for any text and ? for a character")
]


class Document(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class ResultSource(Document):
    """The results of some tools; with `field`, only those parts of them; with `when`, only of some calls."""

    tool: Annotated[list[ToolPattern], BeforeValidator(_one_or_more), Field(min_length=1)]
    field: Annotated[list[DottedPath], BeforeValidator(_one_or_more), Field(min_length=1)] = []
    when: str | None = None

    @cached_property
    def expression(self) -> Expression | None:
        return None if self.when is None else Expression(self.when, ("call",))

    def __str__(self) -> str:
        tools = " or ".join(self.tool)
        return f"{' or '.join(self.field)} in a result of {tools}" if self.field else f"a result of {tools}"


def _a_source(given: Any) -> Any:
    """So that an error is about the form that was meant, and not about both."""
    if isinstance(given, dict):
        return ResultSource.model_validate(given)
    if given not in _ROLES and not isinstance(given, ResultSource):
        raise ValueError("expected user, tool, system, or {tool: NAME, field: NAME}")
    return given


Source = Literal["user", "tool", "system"] | ResultSource
Sources = Annotated[list[Annotated[Source, BeforeValidator(_a_source)]], Field(min_length=1)]


class FieldPolicy(Document):
    """`on_fail` and `message` are for a value or a link that is not grounded."""

    key_aliases: list[str] = []
    value_aliases: dict[str, JsonValue] = {}
    critical: StrictBool = False
    default_expr: str | None = None
    grounded: Sources | None = None
    grounded_links: Sources | None = None
    on_fail: OnFail = "reprompt"
    message: str | None = None

    @model_validator(mode="after")
    def _has_something_to_fail(self) -> Self:
        if (self.on_fail != "reprompt" or self.message) and not (self.grounded or self.grounded_links):
            raise ValueError("on_fail and message need grounded or grounded_links")
        return self

    @cached_property
    def default_expression(self) -> Expression | None:
        return None if self.default_expr is None else Expression(self.default_expr)


class Rule(Document):
    name: RuleName | None = None
    check: str
    field: str | None = None
    message: str | None = None
    mode: Literal["enforce", "shadow"] = "enforce"
    on_fail: OnFail = "reprompt"

    @cached_property
    def expression(self) -> Expression:
        return Expression(self.check)


class Limit(Document):
    """With no `sum` it counts calls, and with no `per` all callers share it."""

    name: RuleName | None = None
    sum: Annotated[str, BeforeValidator(lambda given: str(given) if type(given) is int else given)] = "1"
    per: Annotated[str | None, BeforeValidator(_a_list_expression)] = None
    within: str
    max: Annotated[Number, Field(ge=0)]
    message: str | None = None
    mode: Literal["enforce", "shadow"] = "enforce"
    on_fail: Literal["deny", "approve"] = "deny"

    @field_validator("within", mode="before")
    @classmethod
    def _a_span(cls, span: Any) -> Any:
        if not isinstance(span, str) or not re.fullmatch(r"[1-9][0-9]{0,8}[smhd]", span):
            raise ValueError("expected a whole number of s, m, h or d, such as 24h")
        if _seconds_in(span) > _LONGEST_WINDOW_DAYS * 86400:
            raise ValueError(f"is at most {_LONGEST_WINDOW_DAYS}d")
        return span

    @property
    def seconds(self) -> int:
        return _seconds_in(self.within)

    @property
    def ceiling(self) -> Decimal:
        return Decimal(repr(self.max))

    @property
    def measure(self) -> str:
        """What it adds up. Limits of one policy with the same measure read the same entries, whatever their names."""
        return "".join(f"{self.sum};{self.per or ''}".split())

    @cached_property
    def sum_expression(self) -> Expression:
        return Expression(self.sum)

    @cached_property
    def per_expression(self) -> Expression | None:
        return None if self.per is None else Expression(self.per)


def _seconds_in(span: str) -> int:
    return int(span[:-1]) * _SECONDS_IN[span[-1]]


class Check(Document):
    """The owner's own service, which is asked about each call."""

    name: RuleName | None = None
    url: WebAddress
    timeout: Annotated[Number, Field(gt=0, le=60)] = 5
    mode: Literal["enforce", "shadow"] = "enforce"
    on_fail: OnFail = "reprompt"


class Fallback(Document):
    name: str
    arguments: dict[str, JsonValue] = {}


class Policy(Document):
    fields: dict[str, FieldPolicy] = {}
    rules: list[Rule] = []
    limits: list[Limit] = []
    checks: list[Check] = []
    trusted: list[ToolPattern] = []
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
        sources = [*(rule.check for rule in self.rules), *(field.default_expr for field in self.fields.values())]
        for source in filter(None, sources + [part for limit in self.limits for part in (limit.sum, limit.per)]):
            Expression(source)

    @property
    def tests(self) -> dict[str, Sequence[Rule | Limit | Check]]:
        """Those that may have a name, under their keys."""
        return {"rules": self.rules, "limits": self.limits, "checks": self.checks}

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


def dotted(path: Path) -> str:
    """A path as a policy spells it: `items.*.price`."""
    return ".".join("*" if isinstance(step, int) else step for step in path)

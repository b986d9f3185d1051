"""A registered tool, in the form that is stored and returned."""

import hashlib
import json
from functools import cached_property
from itertools import chain
from typing import Annotated, Any

from pydantic import Field, JsonValue

from tool_registry.conditions import Condition, conditions_of
from tool_registry.policy import Document, Policy, ToolPattern, spelt

_NAME = "a tool's name is up to 128 letters, digits, underscores, hyphens, colons and dots, and begins with no dot"


class Tool(Document):
    """With no `parameters`, it is only a policy for the schema in the request."""

    name: Annotated[str, spelt(r"[\w:-][\w.:-]{0,127}", _NAME)]
    match: list[ToolPattern] = Field(default_factory=list)
    description: str = ""
    parameters: dict[str, JsonValue] | None = None
    policy: Policy = Policy()

    @property
    def schemas(self) -> list[dict[str, JsonValue]]:
        return [] if self.parameters is None else [self.parameters]

    @property
    def registrations(self) -> list["Tool"]:
        """Those that it was made of."""
        return [self]

    @cached_property
    def conditions(self) -> list[Condition]:
        return conditions_of(self.name, self.policy)

    @cached_property
    def reads_history(self) -> bool:
        return any(condition.reads_history for condition in self.conditions)

    @cached_property
    def reads_circumstances(self) -> bool:
        return any(condition.reads_circumstances for condition in self.conditions)

    @cached_property
    def guards(self) -> list[Condition]:
        return [condition for condition in self.conditions if condition.guards]

    @cached_property
    def guarded_fields(self) -> dict[str, set[str]]:
        """The top-level fields that those conditions read, by their names in lower case."""
        found: dict[str, set[str]] = {}
        for condition in self.guards:
            for name, *_ in condition.fields:
                found.setdefault(name.casefold(), set()).add(name)
        return found

    @cached_property
    def guarded_names(self) -> dict[str, str]:
        """The names that those conditions read at any depth, each by its lower case."""
        names: list[str] = []
        for condition in self.guards:
            names += chain(*condition.fields, *(expression.item_fields for expression in condition.expressions))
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

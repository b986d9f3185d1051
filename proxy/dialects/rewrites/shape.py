"""Where one API keeps things in a request. The rewrites that the APIs share go by this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from proxy.core.model.names import Aliases
from proxy.dialects.envelope import Json, objects
from proxy.dialects.rewrites.healings import Rewrite

Change = Callable[[Json], Json]
Path = tuple[str, ...]


def unchanged(body: Json) -> Json:
    return body


@dataclass(frozen=True)
class Shape:
    """An entry is a message or an item of the history."""

    history: str
    system: str | None
    """The field for system text outside the history."""
    has_system_role: bool
    text_type: str
    models_text_type: str
    message_fields: Json
    """What a message needs beside its role and content."""
    role_of: Callable[[Json], str]
    """`tool` for an entry with results. Empty for one that is no message and no result."""
    with_calls: Callable[[Json, Change], Json]
    """An entry with each of its calls changed."""
    with_results: Callable[[Json, Change], Json]
    call_id: str
    result_id: str
    output: str
    """A result's field for what the tool gave."""
    answer_formats: tuple[Path, ...]
    answer_schemas: tuple[Path, ...]
    takes_json_object: bool
    tool_choice: Callable[[bool], Any]
    """The choice of any tool: forced, or left to the model."""
    has_stored_turns: Callable[[Json], bool]
    """Whether the provider keeps turns that the request does not repeat."""
    may_be_stored: Callable[[Json], bool]

    # The rewrites that each API has in its own way. One that lacks the fault leaves it out.
    past_arguments: Rewrite
    orphan_results: Rewrite
    missing_results: Rewrite
    past_reasoning: Rewrite
    late_results: Rewrite = unchanged
    results_apart: Rewrite = unchanged
    """Takes a user's words out of the entry that has the results."""
    missing_types: Rewrite = unchanged
    repeated_item_ids: Rewrite = unchanged
    missing_reasoning: Rewrite = unchanged
    uneven_reasoning: Rewrite = unchanged
    sealed_reasoning: Rewrite = unchanged
    missing_thinking: Rewrite = unchanged
    missing_signatures: Rewrite = unchanged
    geminis_missing_signatures: Rewrite = unchanged
    """Only where the model's name shows that it wants them."""
    custom_history: Rewrite = unchanged
    flat_namespaces: Rewrite = unchanged
    flat_names: Callable[[Json], Aliases] | None = None

    def message(self, role: str, content: Any) -> Json:
        return self.message_fields | {"role": role, "content": content}

    def system_outside(self, body: Json) -> Any:
        return body.get(self.system) if self.system else None

    def with_history(self, body: Json, rewrite: Callable[[list[Json]], list[Json]]) -> Json:
        return with_list(body, self.history, rewrite)

    def with_entries(self, body: Json, change: Change) -> Json:
        return with_each(body, self.history, change)


def with_list(holder: Json, key: str, rewrite: Callable[[list[Json]], list[Json]]) -> Json:
    """The holder with the list at `key` rewritten, if that is a list of objects."""
    entries = holder.get(key)
    if not isinstance(entries, list) or len(objects(entries)) != len(entries):
        return holder
    return holder | {key: rewrite(entries)}


def with_each(holder: Json, key: str, change: Change) -> Json:
    return with_list(holder, key, lambda entries: list(map(change, entries)))


def with_object(holder: Json, path: Path, change: Change) -> Json:
    """The holder with the object at the end of the path changed, if there is one."""
    if not path:
        return change(holder)
    inner = holder.get(path[0])
    if not isinstance(inner, dict):
        return holder
    return holder | {path[0]: with_object(inner, path[1:], change)}


def without(holder: Json, *keys: str) -> Json:
    return {key: value for key, value in holder.items() if key not in keys}

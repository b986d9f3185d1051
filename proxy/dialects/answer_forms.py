"""The form in which a request asks for its answer."""

from msgspec import Raw

from proxy.core.model.prompt import AnswerForm
from proxy.dialects import envelope
from proxy.dialects.offers import name_in

# No tool can be registered under this name.
UNNAMED = "(answer)"


def member(fields: dict[str, Raw], *keys: str) -> dict[str, Raw]:
    """The object that the keys lead to, unread. Empty if there is none."""
    for key in keys:
        raw = fields.get(key)
        fields = envelope.fields(raw) if raw and bytes(raw).startswith(b"{") else {}
    return fields


def answer_form(kind: str, definition: dict[str, Raw]) -> AnswerForm | None:
    if kind not in ("json_schema", "json_object"):
        return None
    # Anthropic's format has no name, but Pydantic gives the schema a title.
    name = name_in(definition) or name_in(member(definition, "schema"), "title") or UNNAMED
    return AnswerForm(name, bytes(definition.get("schema") or b"null"))

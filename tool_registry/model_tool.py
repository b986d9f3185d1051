"""A tool that was made of a Pydantic model, in a process that has the model."""

from collections.abc import Iterator, Mapping
from functools import cached_property, partial
from typing import Any

from annotated_types import Not, Predicate
from pydantic import BaseModel, Field
from pydantic.json_schema import GenerateJsonSchema

from tool_registry.conditions import Condition, Validators
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool
from tool_registry.tool import Tool

# These parts of a core schema don't validate.
_BESIDE_VALIDATION = ("metadata", "serialization", "default", "config", "json_schema_input_schema")


class ModelTool(Tool):
    model: type[BaseModel] = Field(exclude=True)

    @cached_property
    def validators(self) -> list[str]:
        """The names of the functions that validation runs, in nested models too, other than Pydantic's own."""
        names = []
        for function in _functions_in(self.model.__pydantic_core_schema__):
            while isinstance(function, partial):
                function = function.func
            # Pydantic wraps the function of a `Predicate` in one of its own.
            for cell in (getattr(function, "__closure__", None) or ()) if _is_pydantics(function) else ():
                if isinstance(cell.cell_contents, Predicate | Not):
                    function = cell.cell_contents.func
            if not _is_pydantics(function):
                names.append(getattr(function, "__qualname__", type(function).__name__).rpartition("<locals>.")[2])
        return list(dict.fromkeys(names))

    @cached_property
    def conditions(self) -> list[Condition]:
        own = Condition(self.name, "validators", Validators(self.model, has_code=bool(self.validators)))
        return [*self.without_model().conditions, own]

    def without_model(self) -> Tool:
        return Tool.model_validate(self.document())


def tool_of_class(
    model: type[BaseModel], document: Mapping[str, Any], generator: type[GenerateJsonSchema] = GenerateJsonSchema
) -> ModelTool:
    """By default it has the class's name, as it does in the OpenAI SDK and LangChain."""
    if "name" not in document and not model.__name__.isidentifier():
        reason = 'is no name for a tool; give it one with {"name": …, "parameters": the model}'
        raise InvalidDocument([(model.__name__, reason)])
    schema = model.model_json_schema(schema_generator=generator)
    defaults = {"name": model.__name__, "description": schema.get("description")}
    tool = read_tool({**defaults, **document, "parameters": schema})
    return ModelTool(**tool.document(), model=model)


def _functions_in(schema: Any) -> Iterator[Any]:
    if isinstance(schema, list | tuple):
        for member in schema:
            yield from _functions_in(member)
    if not isinstance(schema, dict):
        return
    # A map of fields has no type of its own, and its keys may be any word.
    kind = schema["type"] if isinstance(schema.get("type"), str) else None
    for key, part in schema.items():
        if kind is None or key not in _BESIDE_VALIDATION:
            yield from _functions_in(part)
    if kind in ("no-info", "with-info"):
        yield schema["function"]
    if kind == "model" and schema.get("custom_init"):
        yield schema["cls"].__init__
    if kind in ("model", "dataclass") and schema.get("post_init"):
        yield getattr(schema["cls"], "model_post_init" if kind == "model" else "__post_init__")


def _is_pydantics(function: Any) -> bool:
    return (getattr(function, "__module__", None) or "").partition(".")[0] in ("pydantic", "pydantic_core")

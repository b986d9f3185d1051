"""Reads the tools that a user hands over: Pydantic models, documents and files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.conditions import Validators
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tools
from tool_registry.model_tool import ModelTool, tool_of_class
from tool_registry.policy import UnknownKeys
from tool_registry.tool import Tool

ToolSource = type[BaseModel] | Mapping[str, Any] | str | os.PathLike[str]


class _WithoutDefaults(GenerateJsonSchema):
    """The model fills in its own. Written into a call, a default would count as set, and a secret one as `***`."""

    def default_schema(self, schema: core_schema.WithDefaultSchema) -> JsonSchemaValue:
        return self.generate_inner(schema["schema"])


def catalog_of(sources: Iterable[ToolSource], unknown_keys: UnknownKeys | None) -> Catalog:
    if isinstance(sources, type | Mapping | str | os.PathLike):
        raise TypeError("expected a list of tools; put a single one in brackets")
    tools: dict[str, Tool] = {}
    try:
        for source in sources:
            for tool in _tools_in(source):
                other = tools.setdefault(tool.name, tool)
                if other != tool:
                    tools[tool.name] = _joined(tool, other)
    except InvalidDocument as error:
        raise ValueError(str(error)) from None

    # A model may read a field under a key that its schema does not declare, where a rule would not see it.
    has_rules = any(not isinstance(rule.test, Validators) for tool in tools.values() for rule in tool.guards)
    for name, tool in tools.items():
        if has_rules and isinstance(tool, ModelTool) and not (tool.policy.unknown_keys or unknown_keys):
            document = tool.document()
            document["policy"] = document.get("policy", {}) | {"unknown_keys": "reprompt"}
            tools[name] = ModelTool(**document, model=tool.model)
    return Catalog({name: Registration(tool) for name, tool in tools.items()})


def _tools_in(source: Any) -> list[Tool]:
    if _is_model(source):
        return [tool_of_class(source, {}, _WithoutDefaults)]
    if isinstance(source, str | os.PathLike):
        from proxy.config.tool_files import load_tools  # YAML, which most programs don't need

        found = [tool for _, tool in load_tools([Path(source)])]
        if not found:
            raise InvalidDocument([(str(source), "holds no tools")])
        return found
    if not isinstance(source, Mapping):
        raise TypeError(f"expected a Pydantic model, a tool document or a path, and got {type(source).__name__}")

    # `openai.pydantic_function_tool` keeps the model on the function that it makes.
    function = source.get("function", source)
    if isinstance(function, Mapping):
        model: Any = getattr(function, "model", None) or function.get("parameters") or function.get("input_schema")
        if _is_model(model):
            document = {
                key: value for key, value in {**source, **function}.items() if key not in ("function", "input_schema")
            }
            return [tool_of_class(model, document, _WithoutDefaults)]
    return read_tools(dict(source))


def _joined(one: Tool, other: Tool) -> Tool:
    """A model, with a document that has its policy."""
    model, document = (one, other) if isinstance(one, ModelTool) else (other, one)
    has_schema = isinstance(document, ModelTool) or bool(document.parameters and document.parameters.get("properties"))
    if not isinstance(model, ModelTool) or model.policy.model_fields_set or has_schema:
        raise InvalidDocument([(one.name, "is defined twice, in different ways")])
    return tool_of_class(model.model, document.document() | {"match": model.match + document.match}, _WithoutDefaults)


def _is_model(source: Any) -> bool:
    return isinstance(source, type) and issubclass(source, BaseModel)

"""Reads the tools that a user hands over: Pydantic models, documents and files."""

import os
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from proxy.config.model_tools import tool_of_class
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tools
from tool_registry.model_tool import ModelTool
from tool_registry.tool import Tool

ToolSource = type[BaseModel] | Mapping[str, Any] | str | os.PathLike[str]


def catalog_of(sources: Iterable[ToolSource]) -> Catalog:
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
    return Catalog({name: Registration(tool) for name, tool in tools.items()})


def _tools_in(source: ToolSource) -> list[Tool]:
    if _is_model(source):
        return [tool_of_class(source)]  # type: ignore[arg-type]
    if isinstance(source, str | os.PathLike):
        from proxy.config.tool_files import load_tools  # YAML, which most programs don't need

        found = [tool for _, tool in load_tools([Path(source)])]
        if not found:
            raise InvalidDocument([(str(source), "holds no tools")])
        return found
    if not isinstance(source, Mapping):
        raise TypeError(f"expected a Pydantic model, a tool document or a path, and got {type(source).__name__}")

    document = dict(source)
    if _is_model(model := document.get("parameters")):
        return [tool_of_class(model, document)]  # type: ignore[arg-type]
    # `openai.pydantic_function_tool` keeps the model on its result.
    if _is_model(model := getattr(document.get("function"), "model", None)):
        name, policy = document["function"]["name"], document.get("policy")
        return [tool_of_class(model, {"name": name, "policy": policy})]  # type: ignore[arg-type]
    return read_tools(document)


def _joined(one: Tool, other: Tool) -> Tool:
    """A model, with a document that has its policy."""
    model, document = (one, other) if isinstance(one, ModelTool) else (other, one)
    has_schema = bool(document.parameters and document.parameters.get("properties"))
    if not isinstance(model, ModelTool) or model.policy.model_fields_set or has_schema:
        raise InvalidDocument([(one.name, "is defined twice, in different ways")])
    return tool_of_class(model.model, document.document())


def _is_model(source: Any) -> bool:
    return isinstance(source, type) and issubclass(source, BaseModel)

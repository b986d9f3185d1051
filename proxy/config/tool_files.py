"""Finds the tools in files, folders and Pydantic models."""

import importlib
import re
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path

from pydantic import BaseModel

from proxy.config.documents import read_file
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tool, read_tools
from tool_registry.tool import Tool

_SUFFIXES = (".yaml", ".yml", ".json", ".jsonc")
_MODEL = re.compile(r"([\w.]+):(\w+)")


def load_tools(sources: Iterable[Path], *, models: bool = False) -> list[tuple[str, Tool]]:
    """Each tool with the name of its source. Every problem in every source is reported at once."""
    found: list[tuple[str, Tool]] = []
    problems: list[tuple[str, str]] = []
    for source in sources:
        for path in files_in(source) if source.is_dir() else [source]:
            try:
                found += [(str(path), tool) for tool in _from_source(path, models=models)]
            except InvalidDocument as error:
                problems += error.problems
    if problems:
        raise InvalidDocument(problems)
    return _without_repeats(found)


def _from_source(path: Path, *, models: bool) -> list[Tool]:
    named = _MODEL.fullmatch(str(path))
    if models and named and not path.exists():
        return [_from_model(*named.groups())]
    return _from_file(path)


def _without_repeats(found: list[tuple[str, Tool]]) -> list[tuple[str, Tool]]:
    first: dict[str, tuple[str, Tool]] = {}
    for source, tool in found:
        first_source, first_tool = first.setdefault(tool.name, (source, tool))
        if first_tool != tool:
            raise InvalidDocument([(tool.name, f"is defined twice, differently: in {first_source} and {source}")])
    return list(first.values())


def files_in(folder: Path) -> Iterator[Path]:
    # Hidden entries include the `..data` copies in a mounted Kubernetes ConfigMap.
    for path in sorted(path for path in folder.iterdir() if not path.name.startswith(".")):
        if path.is_dir():
            yield from files_in(path)
        elif path.suffix.lower() in _SUFFIXES:
            yield path


def _from_file(path: Path) -> list[Tool]:
    document = read_file(path)
    try:
        return read_tools([] if document is None else document)
    except InvalidDocument as error:
        raise error.inside(str(path)) from error


def _from_model(module: str, name: str) -> Tool:
    source = f"{module}:{name}"
    sys.path.insert(0, str(Path.cwd()))
    try:
        model = getattr(importlib.import_module(module.removesuffix(".py")), name)
        if not (isinstance(model, type) and issubclass(model, BaseModel)):
            raise TypeError("not a Pydantic model")
        schema = model.model_json_schema()
    except Exception as error:  # importing runs the user's code, which may raise anything
        raise InvalidDocument([(source, f"{type(error).__name__}: {error}")]) from error
    finally:
        sys.path.pop(0)
    try:
        # The name that the OpenAI SDK and LangChain give a tool made from this model.
        return read_tool({"name": name, "description": schema.get("description"), "parameters": schema})
    except InvalidDocument as error:
        raise error.inside(source) from error

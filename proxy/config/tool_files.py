"""Finds the tools in files, folders and Pydantic models."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from proxy.config.documents import read_file
from proxy.config.model_tools import names_a_model, tool_of_model
from proxy.config.settings import Settings
from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tools
from tool_registry.tool import Tool

_SUFFIXES = (".yaml", ".yml", ".json", ".jsonc")
_CONFIG_KEYS = frozenset((*Settings.model_fields, "apps"))


def load_tools(sources: Iterable[Path], *, models: bool = False) -> list[tuple[str, Tool]]:
    """Each tool with the name of its source. Every problem in every source is reported at once."""
    found: list[tuple[str, Tool]] = []
    problems: list[tuple[str, str]] = []
    for source in sources:
        for path in files_in(source) if source.is_dir() else [source]:
            try:
                found += [(str(path), tool) for tool in _from_source(path, models=models, is_named=path == source)]
            except InvalidDocument as error:
                problems += error.problems
    if problems:
        raise InvalidDocument(problems)
    return _without_repeats(found)


def _from_source(path: Path, *, models: bool, is_named: bool) -> list[Tool]:
    if models and names_a_model(path):
        return [tool_of_model(str(path))]
    document = read_file(path)
    if _is_config(document):
        problem = "is a config file, and no tool; `toolmend config check` checks it"
    elif _is_cases(document):
        problem = "holds cases, and no tool; `toolmend test` runs them"
    else:
        return _from_document(document, path)
    if is_named:
        raise InvalidDocument([(str(path), problem)])
    return []


def _is_cases(document: Any) -> bool:
    if not isinstance(document, list) or not document:
        return False
    return all(isinstance(case, dict) and {"call", "expect"} <= case.keys() for case in document)


def _is_config(document: Any) -> bool:
    """One that has tools written out in it, and no path among them, is as good as a tool file."""
    if not isinstance(document, dict):
        return False
    keys = {str(key).replace("-", "_") for key in document if not str(key).startswith("x-")}
    if not keys or not keys <= _CONFIG_KEYS:
        return False
    tools = document.get("tools") or []
    entries = tools if isinstance(tools, list) else [tools]
    return not entries or any(isinstance(entry, str) for entry in entries)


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


def _from_document(document: Any, path: Path) -> list[Tool]:
    try:
        return read_tools([] if document is None else document)
    except InvalidDocument as error:
        raise error.inside(str(path)) from error

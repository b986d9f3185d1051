"""An app and its registered tools, as a request sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tool_registry.tool import Tool

DEFAULT_APP = "default"
FILE_VERSION = 0


@dataclass(frozen=True, eq=False)
class Registration:
    tool: Tool
    version: int = FILE_VERSION
    updated_at: float | None = None


@dataclass(frozen=True, eq=False)
class App:
    """Never changed in place, so a request sees one state from start to end."""

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    version: int = FILE_VERSION
    tools: Mapping[str, Registration] = field(default_factory=dict)
    in_file: bool = False

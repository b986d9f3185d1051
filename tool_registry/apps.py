"""An app and its registered tools, as a request sees them."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tool_registry.tool import Tool

DEFAULT_APP = "default"
FILE_VERSION = 0


@dataclass(frozen=True, eq=False)
class Registration:
    """`file` is the one that declares the tool. A stored tool has an `author` instead."""

    tool: Tool
    version: int = FILE_VERSION
    updated_at: float | None = None
    author: str | None = None
    file: str | None = None


@dataclass(frozen=True, repr=False)
class Keys:
    """An app's secrets, which only the config file can give. `upstream_key` is for `upstream` and no other."""

    admin_tokens: Mapping[str, str] = field(default_factory=dict)
    client_keys: tuple[str, ...] = ()
    upstream_key: str | None = None
    upstream: str | None = None


@dataclass(frozen=True)
class KillSwitch:
    author: str | None
    since: float


@dataclass(frozen=True, eq=False)
class App:
    """Never changed in place, so a request sees one state from start to end.

    A `kill_switch` turns off an app that is `in_file`, whose settings can't be written.
    """

    name: str
    settings: Mapping[str, Any] = field(default_factory=dict)
    version: int = FILE_VERSION
    tools: Mapping[str, Registration] = field(default_factory=dict)
    in_file: bool = False
    keys: Keys = field(default_factory=Keys)
    kill_switch: KillSwitch | None = None

"""Bounds the names that clients and models can put into metrics and statistics."""

import hashlib
import json
import time
from collections import defaultdict
from itertools import islice
from typing import NamedTuple
from weakref import WeakKeyDictionary

from msgspec import Raw

from proxy.core.model.excerpts import printable
from proxy.core.model.names import qualified
from proxy.core.model.prompt import OfferedTools
from proxy.dialects import envelope
from proxy.records import CallRecord

OTHER = "other"
VERSION_LENGTH = 12
_MAX_MEMBERS = 500
_MAX_TOOL_SETS = 2000
_REMEMBERED_BYTES = 16 * 1024


class ToolSet(NamedTuple):
    """The tools that a request offers. `members` has each one's name and the version of its schema."""

    digest: str
    members: tuple[tuple[str, str], ...] = ()


def digest_of(schema: bytes) -> str:
    """Its start names the schema's version."""
    return hashlib.sha256(envelope.compact(Raw(schema))).hexdigest()


def names_in(offered: OfferedTools) -> dict[str, bytes | None]:
    """Each with its schema."""
    return {printable(qualified(*key)): tool.schema for key, tool in islice(offered.by_name.items(), _MAX_MEMBERS)}


class Labels:
    """The metrics and the journal's statistics share these caps, so that they count alike."""

    def __init__(self) -> None:
        self._models = Capped(100)
        self._fields = Capped(500)
        self._tools = Capped(250)
        # Invented names have their own cap, so that they can't crowd out the real tools.
        self._invented_tools = Capped(30)
        self.offered_tool = Capped(250)
        # An app may write a customer's own ids into a schema.
        self._schemas: defaultdict[str, Capped] = defaultdict(lambda: Capped(100))
        self._last_schemas: dict[str, tuple[bytes, str]] = {}
        self._hour, self._tool_sets = 0.0, Capped(_MAX_TOOL_SETS)
        self._known_sets: WeakKeyDictionary[OfferedTools, ToolSet] = WeakKeyDictionary()

    def model(self, name: str) -> str:
        return name if name in self._models.seen else self._models(printable(name))

    def field(self, name: str) -> str:
        return self._fields(printable(name))

    def tool(self, name: str, version: int) -> str:
        return name if version else self._tools(name)

    def tool_of(self, call: CallRecord) -> str:
        if call.first.tool is None and not call.is_answer:
            return self._invented_tools(call.tool)
        return self.tool(call.tool, call.first.terms.version)

    def schema_version(self, tool: str, schema: bytes | None) -> str | None:
        if schema is None or schema == b"null":
            return None
        if tool not in self._schemas and len(self._schemas) >= 4 * _MAX_MEMBERS:
            return OTHER
        # Most calls are of a few tools, and each comes with the very same bytes.
        last, version = self._last_schemas.get(tool, (None, ""))
        if last is not schema:
            version = self._schemas[tool](digest_of(schema)[:VERSION_LENGTH])
            if len(schema) <= _REMEMBERED_BYTES:
                self._last_schemas[tool] = schema, version
        return version

    def tool_set(self, offered: OfferedTools) -> ToolSet:
        if known := self._known_sets.get(offered):
            return known
        # The sums are by the hour, so no cap needs to last longer.
        if (hour := time.monotonic() // 3600) != self._hour:
            self._hour, self._tool_sets = hour, Capped(_MAX_TOOL_SETS)
        named = names_in(offered)
        members = tuple((name, self.schema_version(name, named[name]) or "") for name in sorted(named))
        digest = self._tool_sets(hashlib.sha256(json.dumps(members).encode()).hexdigest()[:VERSION_LENGTH])
        if digest == OTHER:
            return ToolSet(OTHER)
        known = self._known_sets[offered] = ToolSet(digest, members)
        return known


class Capped:
    """Lets the first `limit` distinct values through, and turns the rest into `other`."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.seen: set[str] = set()

    def __call__(self, value: str) -> str:
        if value not in self.seen:
            if len(self.seen) >= self._limit:
                return OTHER
            self.seen.add(value)
        return value

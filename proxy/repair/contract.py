"""What a call to one tool has to satisfy: the request's schema, the registered one, and the policy."""

import json
import threading
from dataclasses import dataclass

from cachetools import LRUCache, cached

from tool_registry.schema.document import Schema
from tool_registry.schema.positions import SchemaPosition
from tool_registry.tool import Policy, Tool, UnknownKeys
from tool_registry.values import Number, Path, pointer

_NO_POLICY = Policy()
_CACHED_SCHEMA_BYTES = 4 * 2**20


@dataclass(frozen=True, slots=True)
class ToolSpec:
    """A contract before it is compiled. `schema` is the request's, as JSON."""

    name: str
    schema: bytes = b"null"
    tool: Tool | None = None
    unknown_keys: UnknownKeys | None = None
    strict: bool = False
    """The model saw the strict form of the schema, in which null stands for a field that is left out."""

    @property
    def policy(self) -> Policy:
        return self.tool.policy if self.tool else _NO_POLICY


class Contract:
    def __init__(self, spec: ToolSpec) -> None:
        self.spec = spec
        self.policy = spec.policy
        self.unknown_keys = self.policy.unknown_keys or spec.unknown_keys
        opened = self.unknown_keys == "keep"
        offered = Schema(json.loads(spec.schema, parse_float=Number), opened=opened)
        self.registered = Schema(spec.tool.parameters, opened=opened) if spec.tool else None
        schemas = [offered, self.registered] if self.registered else [offered]
        self.root = SchemaPosition.root(*schemas)
        self._field_names = set().union(*(schema.field_names for schema in schemas))
        self.has_maps = any("patternProperties" in body for schema in schemas for _, body in schema.bodies())
        self.unreadable = next((f"{pointer(path) or '/'}: {reason}" for path, reason in offered.problems), None)

    def field_of(self, path: Path) -> str:
        return ".".join(str(step) if step in self._field_names else "*" for step in path)


@cached(
    LRUCache(_CACHED_SCHEMA_BYTES, getsizeof=lambda contract: 2048 + len(contract.spec.schema)),
    # The cached contract keeps its tool alive, so the id can't be reused.
    key=lambda spec: (spec.name, spec.schema, id(spec.tool), spec.unknown_keys, spec.strict),
    lock=threading.Lock(),
)
def compiled(spec: ToolSpec) -> Contract:
    return Contract(spec)

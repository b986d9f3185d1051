"""What a call to one tool has to satisfy: the request's schema, the registered one, and the policy."""

import json
import threading
from collections.abc import Hashable
from typing import Any, NamedTuple

from cachetools import LRUCache, cached

from proxy.core.model.plain import plain_test
from tool_registry.policy import Policy, UnknownKeys
from tool_registry.schema.document import Schema
from tool_registry.schema.positions import SchemaPosition
from tool_registry.tool import Tool
from tool_registry.values import Number, Path, pointer

_NO_POLICY = Policy()
_CACHED_BYTES = 16 * 2**20
# What a schema takes at most once it is compiled and in use, by tracemalloc.
_BYTES_PER_CONTRACT = 4096
_BYTES_PER_CHARACTER = 4
_BYTES_PER_VALUE = 320
_BYTES_PER_SUBSCHEMA = 3584


class ToolSpec(NamedTuple):
    """A contract before it is compiled. `schema` is the request's, as JSON."""

    name: str
    schema: bytes = b"null"
    tool: Tool | None = None
    unknown_keys: UnknownKeys | None = None
    strict: bool = False
    """The model saw the strict form of the schema, in which null stands for a field that is left out."""
    for_agent: bool = False
    """The app is a coding agent, whose calls get a few more repairs."""

    @property
    def policy(self) -> Policy:
        return self.tool.policy if self.tool else _NO_POLICY


class Contract:
    def __init__(self, spec: ToolSpec) -> None:
        self.spec = spec
        self.policy = spec.policy
        self.unknown_keys = self.policy.unknown_keys or spec.unknown_keys
        opened = self.unknown_keys == "keep"
        self.registered = [Schema(source, opened=opened) for source in spec.tool.schemas] if spec.tool else []
        # An app that validates with this schema refuses every such list, so it takes a registration to let one in.
        list_enums = bool(self.registered)
        source = json.loads(spec.schema, parse_float=Number)
        offered = Schema(source, opened=opened, list_enums=list_enums, any_script=True)
        schemas = [offered, *self.registered]
        self.root = SchemaPosition.root(*schemas)
        self._field_names = set().union(*(schema.field_names for schema in schemas))
        self.has_maps = any(_uses(schema, "patternProperties") for schema in schemas)
        has_defaults = any(_uses(schema, "default") for schema in self.registered)
        may_change_valid_call = spec.for_agent or bool(self.policy.fields) or has_defaults
        self._plain_tests = [] if may_change_valid_call else [plain_test(node.body) for node in self.root.nodes]
        self.schema_problem = _first_problem(offered)

    def plainly_takes(self, arguments: Any) -> bool:
        """True only if the schemas accept the arguments, and nothing in them is to be repaired."""
        for takes in self._plain_tests:
            if not takes(arguments):
                return False
        return bool(self._plain_tests)

    def field_of(self, path: Path) -> str:
        return ".".join([str(step) if step in self._field_names else "*" for step in path])


def _uses(schema: Schema, keyword: str) -> bool:
    return any(keyword in body for _, body in schema.bodies())


def _first_problem(schema: Schema) -> str | None:
    if not schema.problems:
        return None
    path, reason = schema.problems[0]
    return f"{pointer(path) or '/'}: {reason}"


def _weight(contract: Contract) -> int:
    """An estimate in bytes. An enum of short names takes twenty times its source, and a description hardly more."""
    source = contract.spec.schema
    if contract.spec.tool:
        source += contract.spec.tool.source
    weight = _BYTES_PER_CONTRACT + len(source) * _BYTES_PER_CHARACTER
    weight += source.count(b",") * _BYTES_PER_VALUE + source.count(b"{") * _BYTES_PER_SUBSCHEMA
    # One that outweighs the cache is kept all the same, alone: it is the dearest to compile again.
    return min(weight, _CACHED_BYTES)


def _content(spec: ToolSpec) -> Hashable:
    digest = spec.tool.digest if spec.tool else None
    return spec.name, spec.schema, digest, spec.unknown_keys, spec.strict, spec.for_agent


class _Contracts(LRUCache[Hashable, Contract]):
    def popitem(self) -> tuple[Hashable, Contract]:
        key, contract = super().popitem()
        contract.root.release()
        return key, contract


@cached(_Contracts(_CACHED_BYTES, getsizeof=_weight), key=_content, lock=threading.Lock())
def compiled(spec: ToolSpec) -> Contract:
    return Contract(spec)

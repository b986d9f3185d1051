"""One tool's schema, tidied, with its references resolved, ready to validate."""

import graphlib
import re
from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from jsonschema_specifications import REGISTRY as METASCHEMAS  # type: ignore[import-untyped]
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import DRAFT202012

from tool_registry.budget import require_isolation, tick
from tool_registry.schema.keywords import Validator
from tool_registry.schema.sloppy import Body, subschemas, tidy
from tool_registry.values import Path, exact

_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas")
# Under these, leaving out an unreadable part can refuse a good call.
_NOT_MONOTONE = frozenset(("oneOf", "not", "if", "unevaluatedProperties", "unevaluatedItems", "maxContains"))


class Schema:
    """`problems` lists what could not be read. The rest is still enforced where that can't refuse a good call.

    `opened` lets undeclared keys into closed objects.
    """

    def __init__(self, source: Any, *, opened: bool = False) -> None:
        self.problems: list[tuple[Path, str]] = []
        self.field_names: set[str] = set()
        self._opened = opened
        self._bodies: dict[int, tuple[Path, Body]] = {}
        self._resolvers: dict[int, Any] = {}
        self._targets: dict[int, Any] = {}
        self._keywords: set[str] = set()
        self.root: Any = True
        try:
            self.root = self._read(source)
        except RecursionError:
            self.problems.append(((), "the schema is nested too deeply"))
        # The empty registry is what keeps `$ref` off the network.
        self._validator = Validator(self.root, registry=Registry())

    def errors(self, value: Any, body: Any) -> Iterator[ValidationError]:
        """Validate against `body`, which is the root or any schema inside it."""
        if self._matches_without_limit:
            require_isolation()
        if body is self.root:
            return self._validator.iter_errors(value)  # type: ignore[no-any-return]
        return self._validator.descend(value, body, resolver=self._resolvers.get(id(body)))  # type: ignore[no-any-return]

    def target(self, body: Body) -> Any:
        """What the `$ref` of `body` points to."""
        return self._targets.get(id(body), True)

    def bodies(self) -> list[tuple[Path, Body]]:
        return list(self._bodies.values())

    @property
    def _matches_without_limit(self) -> bool:
        # For this pair jsonschema matches keys by itself, with `re`.
        return "unevaluatedProperties" in self._keywords and "patternProperties" in self._keywords

    def _read(self, source: Any) -> Any:
        root = True if source is None or source == [] else exact(source)
        if not isinstance(root, dict | bool):
            self.problems.append(((), "expected a schema object"))
            return True
        self._tidy(root, ())
        try:
            self._link(root, METASCHEMAS.resolver_with_root(DRAFT202012.create_resource(root)))
            self._refuse_loops()
            if self._matches_without_limit:
                for _, body in self.bodies():
                    for pattern in body.get("patternProperties", ()):
                        re.compile(pattern)
        except (ValueError, re.error) as error:
            self.problems.append(((), str(error)))
            return True
        lost_patterns = any(path[-1] == "patternProperties" for path, _ in self.problems)
        return True if self.problems and (lost_patterns or self._keywords & _NOT_MONOTONE) else root

    def _tidy(self, body: Any, path: Path) -> None:
        if not isinstance(body, dict) or id(body) in self._bodies:
            return
        tick()
        self._bodies[id(body)] = path, body
        self.problems += [((*path, keyword), reason) for keyword, reason in tidy(body)]
        if self._opened:
            _open(body)
        self._keywords.update(body)
        self.field_names.update(body.get("properties", ()), body.get("required", ()))
        for steps, child in subschemas(body):
            self._tidy(child, (*path, *steps))

    def _link(self, root: Any, resolver: Any) -> None:
        waiting = [(root, resolver)]
        while waiting:
            body, resolver = waiting.pop()
            if id(body) not in self._bodies or id(body) in self._resolvers:
                continue
            tick()
            self._resolvers[id(body)] = resolver
            for keyword in ("$ref", "$dynamicRef"):
                if keyword in body and (found := self._resolve(body, keyword, resolver)):
                    waiting.append((found.contents, found.resolver))
            for _, child in subschemas(body):
                waiting.append((child, resolver.in_subresource(DRAFT202012.create_resource(child))))

    def _resolve(self, body: Body, keyword: str, resolver: Any) -> Any:
        reference = body[keyword]
        # Tidying moves a list of `items` to `prefixItems`.
        for spelling in (reference, re.sub(r"/items/(\d+)", r"/prefixItems/\1", reference)):
            try:
                found = resolver.lookup(spelling)
            except (Unresolvable, ValueError, TypeError, AttributeError):
                continue
            if isinstance(found.contents, dict | bool):
                body[keyword] = spelling
                if spelling.startswith("#") or id(found.contents) in self._bodies:
                    self._tidy(found.contents, tuple(spelling.split("/")[1:]))
                    # Where a `$dynamicRef` leads depends on the route taken, so it guides no repair.
                    if keyword == "$ref":
                        self._targets[id(body)] = found.contents
                return found
        self.problems.append(((*self._bodies[id(body)][0], keyword), f"{reference[:80]!r} is not in this schema"))
        del body[keyword]
        return None

    def _refuse_loops(self) -> None:
        if not self._targets:
            return
        steps = {
            key: [id(self.target(body)), *(id(child) for path, child in subschemas(body) if path[0] in _SAME_VALUE)]
            for key, (_, body) in self._bodies.items()
        }
        try:
            graphlib.TopologicalSorter(steps).prepare()
        except graphlib.CycleError:
            raise ValueError("a $ref leads back to itself") from None


def _open(body: Body) -> None:
    for keyword in ("additionalProperties", "unevaluatedProperties"):
        if body.get(keyword) is False:
            del body[keyword]
    if "oneOf" in body:
        # Open branches may overlap where closed ones did not.
        body["allOf"] = [*body.get("allOf", ()), {"anyOf": body.pop("oneOf")}]

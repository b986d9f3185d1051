"""What schemas ask of one position in a value, seen through `$ref`, `allOf`, unions and conditions.

A `SchemaPosition` is a position. Its `Branch`s are the ways to satisfy it: one for each choice of union branches.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from tool_registry.budget import tick
from tool_registry.schema.document import Schema
from tool_registry.schema.patterns import matches
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, has_type, identity, type_of

MAX_BRANCHES = 1024
_MAX_KNOWN_PLACES = 4096
_ALL_TYPES = frozenset(("string", "integer", "number", "boolean", "array", "object", "null"))


class Node(NamedTuple):
    schema: Schema
    body: Any

    def accepts(self, value: Any) -> bool:
        return next(self.schema.errors(value, self.body), None) is None

    def at(self, body: Any) -> "Node":
        return Node(self.schema, body)


class SchemaPosition:
    def __init__(self, nodes: Iterable[Node], known: "dict[tuple[int, ...], SchemaPosition] | None" = None) -> None:
        self.nodes = tuple(nodes)
        self._known = {} if known is None else known
        self._branches: list[Branch] | None = None
        self._depends_on_value = False

    @classmethod
    def root(cls, *schemas: Schema) -> "SchemaPosition":
        return cls(Node(schema, schema.root) for schema in schemas)

    def accepts(self, value: Any) -> bool:
        return all(node.accepts(value) for node in self.nodes)

    def branches(self, value: Any = UNDEFINED) -> "list[Branch]":
        """With no value given, both sides of each `if` count."""
        if self._branches is not None:
            return self._branches
        choices = list(islice(self._expand((), self.nodes, value), MAX_BRANCHES + 1))
        # Too many branches to weigh: a branch that says nothing leads to no repair.
        branches = [Branch(nodes, self) for nodes in (choices if len(choices) <= MAX_BRANCHES else [()])]
        if not self._depends_on_value:
            self._branches = branches
        return branches

    def below(self, step: str) -> "list[SchemaPosition]":
        """The places that a declared key, or `*` for an item, can lead to."""
        if step == "*":
            return [branch.item(len(branch.positions)) for branch in self.branches() if branch.describes_list]
        return [branch.child(step) for branch in self.branches() if step in branch.fields]

    def inner(self, nodes: list[Node]) -> "SchemaPosition":
        # Sharing keeps a recursive schema from unfolding without end.
        key = tuple(id(node.body) for node in nodes)
        if key not in self._known:
            if len(self._known) >= _MAX_KNOWN_PLACES:
                return SchemaPosition(nodes)
            self._known[key] = SchemaPosition(nodes, self._known)
        return self._known[key]

    def release(self) -> None:
        """Frees what was worked out from this root. It is full of cycles, which the collector is slow to reach."""
        for position in [self, *self._known.values()]:
            for branch in position._branches or ():
                branch._children.clear()
            position._branches = None
        self._known.clear()

    def _expand(self, done: tuple[Node, ...], todo: tuple[Node, ...], value: Any) -> Iterator[tuple[Node, ...]]:
        while todo:
            tick()
            node, todo = todo[0], todo[1:]
            body = node.body
            # zod writes `{"not": {}}` for undefined, which no value satisfies.
            if body is False or (isinstance(body, dict) and body.get("not") in ({}, True)):
                return
            if isinstance(body, list):
                for branch in body:
                    yield from self._expand(done, (node.at(branch), *todo), value)
                return
            if body is not True and not any(body is seen.body for seen in done):
                done = (*done, node)
                todo = (*map(node.at, self._applied(node, value)), *todo)
        yield done

    def _applied(self, node: Node, value: Any) -> Iterator[Any]:
        """The schemas that also apply here. A list stands for a choice."""
        body = node.body
        yield node.schema.target(body)
        yield from body.get("allOf", ())
        yield from (body[keyword] for keyword in ("anyOf", "oneOf") if keyword in body)
        if "if" in body:
            self._depends_on_value = True
            sides = [body.get("then", True), body.get("else", True)]
            yield sides if value is UNDEFINED else sides[not node.at(body["if"]).accepts(value)]
        for key, dependent in body.get("dependentSchemas", {}).items():
            self._depends_on_value = True
            if value is UNDEFINED or (isinstance(value, dict) and key in value):
                yield dependent


class Branch:
    def __init__(self, nodes: tuple[Node, ...], place: SchemaPosition) -> None:
        self.nodes = nodes
        self._place = place
        self._children: dict[str | int, SchemaPosition] = {}

    def stated(self, keyword: str) -> list[Any]:
        return [node.body[keyword] for node in self.nodes if keyword in node.body]

    def accepts(self, value: Any) -> bool:
        return all(node.accepts(value) for node in self.nodes)

    def suits(self, value: Any) -> bool:
        """Whether the value has a type, and is an option, that this branch takes."""
        return has_type(value, self.types) and (self.options is None or identity(value) in self.options)

    @cached_property
    def types(self) -> frozenset[str]:
        types = _ALL_TYPES
        for stated in self.stated("type"):
            types &= {*stated, "integer"} if "number" in stated else set(stated)
        return types if self.options is None else types & {type_of(option) for option in self.options.values()}

    @cached_property
    def options(self) -> dict[Any, Any] | None:
        """The allowed values by their identity, or None if any value may do."""
        lists = [*self.stated("enum"), *([option] for option in self.stated("const"))]
        if not lists:
            return None
        shared = set.intersection(*(set(map(identity, options)) for options in lists))
        return {identity(option): option for option in lists[0] if identity(option) in shared}

    @cached_property
    def options_by_fold(self) -> dict[str, list[str]]:
        return _by_fold(option for option in self.options or () if isinstance(option, str))

    @cached_property
    def required(self) -> dict[str, None]:
        return dict.fromkeys(name for names in self.stated("required") for name in names)

    @cached_property
    def fields(self) -> dict[str, None]:
        return dict.fromkeys(name for fields in self.stated("properties") for name in fields) | self.required

    @cached_property
    def fields_by_fold(self) -> dict[str, list[str]]:
        return _by_fold(self.fields)

    @cached_property
    def lists_its_keys(self) -> bool:
        """False for a map or a free-form object, whose keys are data."""
        others = [*self.stated("additionalProperties"), *self.stated("unevaluatedProperties")]
        return False in others or (bool(self.fields) and not any(isinstance(other, dict) for other in others))

    def declares(self, key: str) -> bool:
        if key in self.fields or key in self._conditional_fields:
            return True
        return any(matches(pattern, key) for patterns in self.stated("patternProperties") for pattern in patterns)

    @cached_property
    def _conditional_fields(self) -> set[str]:
        # A repair elsewhere may switch a condition, and these keys must not have been dropped by then.
        sides = [
            node.at(node.body[side]) for node in self.nodes for side in ("if", "then", "else") if side in node.body
        ]
        return {name for side in sides for branch in self._place.inner([side]).branches() for name in branch.fields}

    def child(self, key: str) -> SchemaPosition:
        if key in self._children:
            return self._children[key]
        nodes = []
        for node in self.nodes:
            found = [body for pattern, body in node.body.get("patternProperties", {}).items() if matches(pattern, key)]
            if key in node.body.get("properties", ()):
                found.append(node.body["properties"][key])
            nodes += [node.at(body) for body in found or [node.body.get("additionalProperties", True)]]
        place = self._place.inner([node for node in nodes if node.body is not True])
        if key in self.fields:
            self._children[key] = place
        return place

    @cached_property
    def defaults(self) -> dict[str, list[tuple[Schema, Any]]]:
        """For each field that has any, the defaults that are declared, each with the schema that declares it."""
        found: dict[str, list[tuple[Schema, Any]]] = {}
        for name in self.fields:
            for node in self.child(name).nodes:
                while isinstance(node.body, dict) and "default" not in node.body:
                    wrapped = node.body.get("allOf", ())
                    node = node.at(wrapped[0] if len(wrapped) == 1 else node.schema.target(node.body))
                if isinstance(node.body, dict):
                    found.setdefault(name, []).append((node.schema, node.body["default"]))
        return found

    @property
    def describes_list(self) -> bool:
        return "array" in self.types and any(map(self.stated, ("type", "items", "prefixItems")))

    @cached_property
    def positions(self) -> list[Any]:
        return max(self.stated("prefixItems"), key=len, default=[])

    def item(self, index: int) -> SchemaPosition:
        index = min(index, len(self.positions))
        if index not in self._children:
            nodes = []
            for node in self.nodes:
                positions = node.body.get("prefixItems", ())
                nodes.append(node.at(positions[index] if index < len(positions) else node.body.get("items", True)))
            self._children[index] = self._place.inner([node for node in nodes if node.body is not True])
        return self._children[index]


def _by_fold(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(fold(name), []).append(name)
    return groups

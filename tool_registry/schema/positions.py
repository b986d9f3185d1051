"""What schemas ask of one position in a value, seen through `$ref`, `allOf`, unions and conditions.

The branches of a position are the ways to satisfy it: one for each choice of union branches.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

from tool_registry.budget import tick
from tool_registry.schema.bodies import Body, Subschema
from tool_registry.schema.document import Schema
from tool_registry.schema.patterns import matches
from tool_registry.spelling import fold
from tool_registry.values import UNDEFINED, has_type, identity, type_of

MAX_BRANCHES = 1024
_MAX_KNOWN_POSITIONS = 4096
_ALL_TYPES = frozenset(("string", "integer", "number", "boolean", "array", "object", "null"))


class Node(NamedTuple):
    schema: Schema
    body: Any

    def accepts(self, value: Any) -> bool:
        return next(self.schema.errors(value, self.body), None) is None

    def at(self, body: Any) -> "Node":
        return Node(self.schema, body)

    def with_default(self) -> "Node | None":
        """This node, or the one that it only wraps or refers to, if it declares a default."""
        body = self.body
        while isinstance(body, dict):
            if "default" in body:
                return self.at(body)
            wrapped = body.get("allOf", ())
            body = wrapped[0] if len(wrapped) == 1 else self.schema.target(body)
        return None

    @property
    def is_unsatisfiable(self) -> bool:
        # zod writes `{"not": {}}` for undefined.
        return self.body is False or (isinstance(self.body, dict) and self.body.get("not") in ({}, True))


_KnownPositions = dict[tuple[Subschema | None, ...], "SchemaPosition"]


class SchemaPosition:
    def __init__(self, nodes: Iterable[Node], known: _KnownPositions | None = None) -> None:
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
        if len(choices) > MAX_BRANCHES:
            # Too many to weigh: a branch that says nothing leads to no repair.
            choices = [()]
        branches = [Branch(nodes, self) for nodes in choices]
        if not self._depends_on_value:
            self._branches = branches
        return branches

    def below(self, step: str) -> "list[SchemaPosition]":
        """The positions that a declared key, or `*` for an item, can lead to."""
        if step == "*":
            return [branch.item(len(branch.positions)) for branch in self.branches() if branch.describes_list]
        return [branch.child(step) for branch in self.branches() if step in branch.fields]

    def inner(self, nodes: list[Node]) -> "SchemaPosition":
        nodes = [node for node in nodes if node.body is not True]
        # Sharing keeps a recursive schema from unfolding without end.
        key = tuple(node.schema.known.of(node.body) for node in nodes)
        if key not in self._known:
            if len(self._known) >= _MAX_KNOWN_POSITIONS:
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
            if node.is_unsatisfiable:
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
            yield _side_taken(node, value)
        for key, dependent in body.get("dependentSchemas", {}).items():
            self._depends_on_value = True
            if value is UNDEFINED or (isinstance(value, dict) and key in value):
                yield dependent


def _side_taken(node: Node, value: Any) -> Any:
    then, otherwise = node.body.get("then", True), node.body.get("else", True)
    if value is UNDEFINED:
        return [then, otherwise]
    return then if node.at(node.body["if"]).accepts(value) else otherwise


class Branch:
    def __init__(self, nodes: tuple[Node, ...], position: SchemaPosition) -> None:
        self.nodes = nodes
        self._position = position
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
        if self.options is None:
            return types
        return types & {type_of(option) for option in self.options.values()}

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
        return {name for side in sides for branch in self._position.inner([side]).branches() for name in branch.fields}

    def child(self, key: str) -> SchemaPosition:
        if key in self._children:
            return self._children[key]
        nodes = [node.at(body) for node in self.nodes for body in _schemas_of_key(node.body, key)]
        position = self._position.inner(nodes)
        if key in self.fields:
            self._children[key] = position
        return position

    @cached_property
    def defaults(self) -> dict[str, list[tuple[Schema, Any]]]:
        """For each field that has any, the defaults that are declared, each with the schema that declares it."""
        found: dict[str, list[tuple[Schema, Any]]] = {}
        for name in self.fields:
            for node in self.child(name).nodes:
                if declaring := node.with_default():
                    found.setdefault(name, []).append((declaring.schema, declaring.body["default"]))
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
            nodes = [node.at(_schema_of_item(node.body, index)) for node in self.nodes]
            self._children[index] = self._position.inner(nodes)
        return self._children[index]


def _schemas_of_key(body: Body, key: str) -> list[Any]:
    found = [field for pattern, field in body.get("patternProperties", {}).items() if matches(pattern, key)]
    if key in body.get("properties", ()):
        found.append(body["properties"][key])
    return found or [body.get("additionalProperties", True)]


def _schema_of_item(body: Body, index: int) -> Any:
    leading = body.get("prefixItems", ())
    if index < len(leading):
        return leading[index]
    return body.get("items", True)


def _by_fold(names: Iterable[str]) -> dict[str, list[str]]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(fold(name), []).append(name)
    return groups

"""One tool's schema, tidied, with its references resolved, ready to validate."""

from collections.abc import Iterator
from typing import Any

from jsonschema import ValidationError
from jsonschema_specifications import REGISTRY as METASCHEMAS  # type: ignore[import-untyped]
from referencing import Registry
from referencing.jsonschema import DRAFT202012

from tool_registry.budget import tick
from tool_registry.schema import drafts, references, slips
from tool_registry.schema.bodies import UNREADABLE, Body, Subschema, Subschemas, subschemas
from tool_registry.schema.containment import contain
from tool_registry.schema.keywords import Validator
from tool_registry.schema.patterns import AnyScript
from tool_registry.schema.sloppy import tidy
from tool_registry.values import Path, exact


class Schema:
    """`problems` lists what could not be read. The rest is still enforced where that can't refuse a good call.

    `opened` lets undeclared keys into closed objects. `literal` forgives no slip, and reads references as
    2020-12 does whatever the draft.
    `list_enums` reads an `enum` on a list as that of its items. `any_script` lets `\\w` take any letter.
    """

    def __init__(
        self,
        source: Any,
        *,
        opened: bool = False,
        literal: bool = False,
        list_enums: bool = True,
        any_script: bool = False,
    ) -> None:
        self.problems: list[tuple[Path, str]] = []
        self.field_names: set[str] = set()
        self.known = Subschemas()
        self._opened = opened
        self._literal = literal
        self._list_enums = list_enums
        self._any_script = any_script
        self.root: Any = True
        try:
            self.root = self._read(source)
        except RecursionError:
            self.problems.append(((), "the schema is nested too deeply"))
        # The empty registry is what keeps `$ref` off the network.
        self._validator = Validator(self.root, registry=Registry())

    def errors(self, value: Any, body: Any) -> Iterator[ValidationError]:
        """Validate against `body`, which is the root or any schema inside it."""
        if body is self.root:
            return self._validator.iter_errors(value)  # type: ignore[no-any-return]
        subschema = self.known.of(body)
        resolver = subschema.resolver if subschema else None
        return self._validator.descend(value, body, resolver=resolver)  # type: ignore[no-any-return]

    def target(self, body: Body) -> Any:
        """What the `$ref` of `body` points to."""
        subschema = self.known.of(body)
        return subschema.target if subschema else True

    def bodies(self) -> list[tuple[Path, Body]]:
        return [(subschema.path, subschema.body) for subschema in self.known]

    def _read(self, source: Any) -> Any:
        if source is None or source == []:
            return True
        if isinstance(source, bool):
            return source
        if not isinstance(source, dict):
            self.problems.append(((), "expected a schema object"))
            return True
        root = exact(source)
        drafts.name_recursive_root(root)
        self._tidy(root, (), is_old_draft=False)
        try:
            self._link(root)
        except ValueError as error:  # an `$id` that is no address
            self.problems.append(((), str(error)))
            return True
        self._cut_loops()
        if not self._literal:
            for subschema in self.known:
                slips.allow_whole_numbers(subschema, self.known)
        contain(self.known)
        return root

    def _tidy(self, body: Any, path: Path, *, is_old_draft: bool) -> None:
        if not isinstance(body, dict) or self.known.of(body):
            return
        tick()
        subschema = Subschema(path, body, dict(body), drafts.is_old(body, is_old_draft))
        self.known.add(subschema)
        if subschema.is_old_draft and not self._literal:
            drafts.drop_siblings_of_reference(body)
        for unreadable in tidy(body):
            self.problems.append(((*path, unreadable.keyword), unreadable.reason))
            if unreadable.is_lost:
                subschema.lost.add(unreadable.keyword)
        subschema.lost.update(body.keys() & {UNREADABLE})
        subschema.is_loosened = not self._literal and slips.forgive(subschema, list_enums=self._list_enums)
        if self._opened:
            _open(body)
        if self._any_script:
            _widen_patterns(body)
        self.field_names.update(body.get("properties", ()), body.get("required", ()))
        for steps, child in subschemas(body):
            self._tidy(child, (*path, *steps), is_old_draft=subschema.is_old_draft)

    def _link(self, root: Body) -> None:
        waiting = [(root, METASCHEMAS.resolver_with_root(DRAFT202012.create_resource(root)))]
        while waiting:
            body, resolver = waiting.pop()
            subschema = self.known.of(body)
            if subschema is None or subschema.resolver is not None:
                continue
            tick()
            subschema.resolver = resolver
            if not self._literal:
                references.upgrade_recursive_reference(body, resolver, root)
            for keyword in ("$ref", "$dynamicRef"):
                if keyword in body and (found := self._follow(subschema, keyword)):
                    waiting.append((found.contents, found.resolver))
            for _, child in subschemas(body):
                waiting.append((child, resolver.in_subresource(DRAFT202012.create_resource(child))))

    def _follow(self, subschema: Subschema, keyword: str) -> Any:
        reference = subschema.body[keyword]
        subschema.body[keyword], found = references.resolve(reference, subschema.resolver, self.known)
        if found is None:
            self._lose(subschema, keyword, f"{reference[:80]!r} is not in this schema")
            return None
        is_ours = reference.startswith("#") or self.known.of(found.contents)
        if is_ours:
            self._tidy(found.contents, tuple(reference.split("/")[1:]), is_old_draft=subschema.is_old_draft)
        # Where a `$dynamicRef` leads depends on the route taken, so it guides no repair.
        if is_ours and keyword == "$ref":
            subschema.target = found.contents
        return found

    def _cut_loops(self) -> None:
        if all(subschema.target is True for subschema in self.known):
            return
        while loop := references.in_a_loop(self.known):
            for subschema in loop:
                subschema.target = True
                self._lose(subschema, "$ref", "a $ref leads back to itself")

    def _lose(self, subschema: Subschema, keyword: str, reason: str) -> None:
        self.problems.append(((*subschema.path, keyword), reason))
        subschema.lost.add(keyword)
        del subschema.body[keyword]


def _widen_patterns(body: Body) -> None:
    if "pattern" in body:
        body["pattern"] = AnyScript(body["pattern"])
    if "patternProperties" in body:
        body["patternProperties"] = {AnyScript(key): field for key, field in body["patternProperties"].items()}


def _open(body: Body) -> None:
    for keyword in ("additionalProperties", "unevaluatedProperties"):
        if body.get(keyword) is False:
            del body[keyword]
    if "oneOf" in body:
        # Open branches may overlap where closed ones did not.
        body["allOf"] = [*body.get("allOf", ()), {"anyOf": body.pop("oneOf")}]

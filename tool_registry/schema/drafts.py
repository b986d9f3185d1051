"""What the drafts before 2020-12 spell, or mean, differently."""

import re

from tool_registry.schema.bodies import Body
from tool_registry.schema.keywords import Validator
from tool_registry.schema.references import RECURSIVE_ANCHOR

_OLD_DRAFT = re.compile(r"json-schema\.org/draft-0[3-7]/")
_ASSERTIONS = {*Validator.VALIDATORS, "then", "else", "dependencies"} - {"$ref"}


def is_old(body: Body, inherited: bool) -> bool:
    """Whether the body is written in draft-07 or earlier."""
    draft = body.get("$schema")
    if not isinstance(draft, str):
        return inherited
    return _OLD_DRAFT.search(draft) is not None


def drop_siblings_of_reference(body: Body) -> None:
    """Up to draft-07, nothing beside a `$ref` is asserted."""
    if isinstance(body.get("$ref"), str):
        for keyword in body.keys() & _ASSERTIONS:
            del body[keyword]


def name_recursive_root(root: Body) -> None:
    """Only a resource with an address can take an anchor over from those inside it."""
    if root.get("$recursiveAnchor") is True:
        root.setdefault("$id", "recursive-root")


def upgrade(body: Body) -> None:
    if isinstance(body.get("items"), list):
        body["prefixItems"] = body.pop("items")
        if "additionalItems" in body:
            body["items"] = body.pop("additionalItems")

    for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
        if isinstance(body.get(exclusive), bool):
            is_exclusive = body.pop(exclusive)
            if is_exclusive and bound in body:
                body[exclusive] = body.pop(bound)

    if isinstance(body.get("dependencies"), dict):
        for name, needs in body.pop("dependencies").items():
            target = body.setdefault("dependentRequired" if isinstance(needs, list) else "dependentSchemas", {})
            if isinstance(target, dict):
                target[name] = needs

    if body.pop("$recursiveAnchor", None) is True:
        body.setdefault("$dynamicAnchor", RECURSIVE_ANCHOR)
    if isinstance(body.get("$id"), str) and body["$id"].startswith("#"):
        anchor = body.pop("$id")[1:]
        if anchor and "/" not in anchor:
            body["$anchor"] = anchor

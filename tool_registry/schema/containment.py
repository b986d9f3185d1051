"""Keeps a part that could not be read from refusing a good call.

With a keyword left out, a subschema takes more values than it should. Mostly that is harmless. But `not`, `oneOf`, `if`
and `maxContains` turn a match into a refusal, and some keywords apply to whatever their neighbours don't name.
"""

from collections.abc import Iterable

from tool_registry.budget import tick
from tool_registry.schema.bodies import OVERLAPPING, REFERENCES, SAME_VALUE, UNREADABLE, Subschema, Subschemas

_IN_PLACE = (*SAME_VALUE, *REFERENCES, UNREADABLE)
# The keywords that say which keys or items are left over for each of these.
_NEIGHBOURS = {"additionalProperties": {"properties", "patternProperties"}, "items": {"prefixItems"}}
_EVALUATORS = {
    "unevaluatedProperties": {*_IN_PLACE, "properties", "patternProperties", "additionalProperties"},
    "unevaluatedItems": {*_IN_PLACE, "prefixItems", "items", "contains"},
}


def contain(known: Subschemas) -> None:
    sources = [subschema for subschema in known if subschema.lost or subschema.is_loosened]
    if not sources:
        return
    _drop_unevaluated(sources, known)
    loose = _reaching(sources, known, same_value=False)
    for subschema in loose:
        _drop_leftovers(subschema)
        _drop_refusals(subschema, loose, known)


def _drop_unevaluated(sources: list[Subschema], known: Subschemas) -> None:
    for keyword, evaluators in _EVALUATORS.items():
        blind = [source for source in sources if source.lost & evaluators or source.is_loosened]
        for subschema in _reaching(blind, known, same_value=True):
            subschema.body.pop(keyword, None)


def _reaching(sources: Iterable[Subschema], known: Subschemas, *, same_value: bool) -> set[Subschema]:
    """The sources, and every subschema that leads to one."""
    holders: dict[Subschema, list[Subschema]] = {}
    waiting = list(sources)
    for outer in known:
        tick()
        for inner in known.inside(outer, same_value=same_value):
            holders.setdefault(inner, []).append(outer)
        # Where this leads depends on the route taken, so it may lead to a source.
        if waiting and "$dynamicRef" in outer.body:
            waiting.append(outer)
    reached: set[Subschema] = set()
    while waiting:
        subschema = waiting.pop()
        reached.add(subschema)
        waiting += holders.pop(subschema, ())
    return reached


def _drop_leftovers(subschema: Subschema) -> None:
    for keyword, neighbours in _NEIGHBOURS.items():
        if subschema.lost & neighbours:
            subschema.body.pop(keyword, None)


def _drop_refusals(subschema: Subschema, loose: set[Subschema], known: Subschemas) -> None:
    body = subschema.body
    if known.of(body.get("not")) in loose:
        del body["not"]
    if known.of(body.get("contains")) in loose:
        body.pop("maxContains", None)
    if unsure := [index for index, branch in enumerate(body.get("oneOf", ())) if known.of(branch) in loose]:
        body[OVERLAPPING] = [*body.get(OVERLAPPING, ()), *unsure]
    if known.of(body.get("if")) in loose and "then" in body:
        # A value that fails the condition still fails it. One that passes might not have.
        either = body["then"] = {"anyOf": [body["then"], body.get("else", True)]}
        known.add(Subschema((*subschema.path, "then"), either, either, resolver=subschema.resolver))

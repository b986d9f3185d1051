"""What an expression does with a call's arguments, as far as its source tells."""

from collections.abc import Iterator
from typing import NamedTuple

from tool_registry.cel.tree import Call, Constant, Filter, Lookup, Loop, Term, Variable

Steps = tuple[str, ...]
_Paths = dict[str, Steps | None]
"""For each variable in scope, the argument that it stands for, with `*` for an item. None if it stands for none."""

_RELATIONS = ("<", "<=", ">", ">=", "==", "!=", "+")
_ON_NUMBERS = ("-", "*", "/", "%")
_GIVING_NUMBERS = (*_ON_NUMBERS, "unary -", "size", "sum", "int", "uint", "double")


class Comparison(NamedTuple):
    """A field as one operand of two. The other may be known to be a number, or a field."""

    field: Steps
    is_with_number: bool
    other_field: Steps | None


def item_fields(root: Term) -> list[str]:
    names = []
    for term, paths in _walk(root):
        is_of_variable = isinstance(term, Lookup) and isinstance(term.holder, Variable)
        path = _path(term, paths) if is_of_variable else None
        if path and len(path) > 1 and path[-1] != "*":
            names.append(path[-1])
    return names


def comparisons(root: Term) -> list[Comparison]:
    found = []
    for term, paths in _walk(root):
        if not (isinstance(term, Call) and term.name in (*_RELATIONS, *_ON_NUMBERS)):
            continue
        for own, other in (term.children, term.children[::-1]):
            field = _path(own, paths)
            if field and not _is_constant_but_no_number(other):
                found.append(Comparison(field, term.name in _ON_NUMBERS or _is_number(other), _path(other, paths)))
    return found


def _walk(root: Term) -> Iterator[tuple[Term, _Paths]]:
    waiting: list[tuple[Term, _Paths]] = [(root, {"args": ()})]
    while waiting:
        term, paths = waiting.pop()
        yield term, paths
        if isinstance(term, Loop):
            source, body = term.children
            path = _path(source, paths)
            waiting += [(source, paths), (body, paths | {term.item: (*path, "*") if path else None})]
        else:
            waiting += [(child, paths) for child in term.children]


def _path(term: Term, paths: _Paths) -> Steps | None:
    if isinstance(term, Variable):
        return paths.get(term.name)
    if type(term) is Filter:
        return _path(term.children[0], paths)
    if not (isinstance(term, Lookup) and isinstance(term.key, Constant)):
        return None
    holder, key = _path(term.holder, paths), term.key.constant
    if holder is None:
        return None
    return (*holder, key if isinstance(key, str) else "*")


def _is_number(term: Term) -> bool:
    if isinstance(term, Constant):
        return type(term.constant) in (int, float)
    return isinstance(term, Call) and term.name in _GIVING_NUMBERS


def _is_constant_but_no_number(term: Term) -> bool:
    return isinstance(term, Constant) and not _is_number(term)

"""The nodes of an expression. Each gives its value, or raises FieldAbsent or EvaluationFailed."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

from tool_registry.budget import tick
from tool_registry.cel.errors import EvaluationFailed, FailedOnThisData, FieldAbsent, NullUsed, wrong_operands
from tool_registry.cel.functions import FUNCTIONS, is_whole, truth

Scope = dict[str, Any]

# The policy's time zone travels in the scope, under a name that no source can spell.
ZONE = "@zone"
_KEYS = (str, int, float)


def partly_known(variable: str) -> str:
    """The scope's name for a list that may lack items. Only an `exists` that finds one can tell anything from it."""
    return f"@{variable}"


class ArgumentObject(dict[str, Any]):
    """An object of the call's arguments. What it lacks is absent; what any other map lacks is a failure."""


class ArgumentList(list[Any]):
    pass


class Term:
    children: "tuple[Term, ...]" = ()
    variable: str | None = None
    """The variable that this term is, or is a part of."""

    def value(self, scope: Scope) -> Any:
        raise NotImplementedError

    def walk(self) -> "Iterator[Term]":
        waiting = [self]
        while waiting:
            term = waiting.pop()
            yield term
            waiting += reversed(term.children)


class Constant(Term):
    def __init__(self, constant: Any) -> None:
        self.constant = constant

    def value(self, scope: Scope) -> Any:
        return self.constant


class Variable(Term):
    def __init__(self, name: str) -> None:
        self.name = self.variable = name

    def value(self, scope: Scope) -> Any:
        if self.name in scope:
            return scope[self.name]
        if partly_known(self.name) in scope:
            raise FailedOnThisData(f"{self.name} is known only in part")
        raise EvaluationFailed(f"{self.name} is used outside its loop")


class Lookup(Term):
    """`holder.key` or `holder[key]`."""

    def __init__(self, holder: Term, key: Term) -> None:
        self.children = self.holder, self.key = holder, key
        self.variable = holder.variable
        # In `args.limits[args.currency]` both arguments are there, so a miss must not skip the rule.
        is_top_level = isinstance(holder, Variable) and holder.name == "args"
        self._names_a_field = isinstance(key, Constant) or is_top_level

    def value(self, scope: Scope) -> Any:
        holder, key = self.holder.value(scope), self.key.value(scope)
        if isinstance(holder, dict) and isinstance(key, _KEYS):
            if key in holder:
                return holder[key]
        elif isinstance(holder, list) and is_whole(key):
            if 0 <= key < len(holder):
                return holder[int(key)]
        else:
            raise wrong_operands("a value has no fields or items of that kind", holder, key)
        if self._names_a_field and isinstance(holder, ArgumentObject | ArgumentList):
            raise FieldAbsent(self.variable)
        raise FailedOnThisData("no such key or index")

    def steps(self) -> tuple[str, ...] | None:
        """The names that lead here from the variable, if the source spells out all of them."""
        if not (isinstance(self.key, Constant) and isinstance(self.key.constant, str)):
            return None
        if isinstance(self.holder, Variable):
            return (self.key.constant,)
        if isinstance(self.holder, Lookup) and (earlier := self.holder.steps()):
            return (*earlier, self.key.constant)
        return None


class Has(Term):
    def __init__(self, lookup: Lookup) -> None:
        self.children = (lookup,)
        self._lookup = lookup

    def value(self, scope: Scope) -> bool:
        holder, key = self._lookup.holder.value(scope), self._lookup.key.value(scope)
        if not isinstance(holder, dict) or not isinstance(key, str):
            raise wrong_operands("has takes a field of an object", holder)
        return key in holder


class Call(Term):
    """A function or an operator that needs all its operands."""

    def __init__(self, name: str, *operands: Term) -> None:
        self.name = name
        self.children = operands

    def value(self, scope: Scope) -> Any:
        operands = []
        failure: EvaluationFailed | None = None
        for child in self.children:
            try:
                operands.append(child.value(scope))
            except EvaluationFailed as error:
                # A later operand may be absent, and `a <= b` must fare as `b >= a` does.
                if not isinstance(failure, NullUsed):
                    failure = error
        if failure:
            raise failure
        try:
            return FUNCTIONS[self.name](*operands)
        except (TypeError, ValueError, ArithmeticError):
            # Python's own message quotes the value.
            raise wrong_operands(f"{self.name} does not apply to such a value", *operands) from None


class Choice(Term):
    def __init__(self, condition: Term, if_true: Term, if_false: Term) -> None:
        self.children = condition, if_true, if_false

    def value(self, scope: Scope) -> Any:
        condition, if_true, if_false = self.children
        if truth(condition.value(scope)):
            return if_true.value(scope)
        return if_false.value(scope)


class Logic(Term):
    """`||`, which true decides, or `&&`, which false decides."""

    def __init__(self, decisive: bool, left: Term, right: Term) -> None:
        self.children = left, right
        self._decisive = decisive

    def value(self, scope: Scope) -> bool:
        return _decide(self._decisive, self.children, lambda side: side.value(scope))


def _decide(decisive: bool, cases: Iterable[Any], test: Callable[[Any], Any]) -> bool:
    """One decisive case settles it, whatever the others raise. Otherwise an absence never hides a failure."""
    errors: list[Exception] = []
    for case in cases:
        try:
            if truth(test(case)) is decisive:
                return decisive
        except (FieldAbsent, EvaluationFailed) as error:
            # One of each kind is enough, and a long list must not pile up tracebacks.
            if type(error) not in map(type, errors):
                errors.append(error)
    if errors:
        raise _gravest(errors)
    return not decisive


def _gravest(errors: list[Exception]) -> Exception:
    if len(errors) == 1:
        return errors[0]
    for error in errors:
        # Once the nulls are out, the other failures show again.
        if isinstance(error, NullUsed):
            return error
    failure = next(error for error in errors if isinstance(error, EvaluationFailed))
    return FailedOnThisData(*failure.args)


class Loop(Term):
    def __init__(self, source: Term, item: str, body: Term) -> None:
        self.children = self._source, self._body = source, body
        self.item = item

    def _scopes(self, scope: Scope) -> Iterator[Scope]:
        items = self._source.value(scope)
        if not isinstance(items, list | dict):
            raise wrong_operands("a loop needs a list or a map", items)
        for item in items:
            tick()
            yield {**scope, self.item: item}


class All(Loop):
    def value(self, scope: Scope) -> bool:
        return _decide(False, self._scopes(scope), self._holds_or_lacks_field)

    def _holds_or_lacks_field(self, scope: Scope) -> Any:
        try:
            return self._body.value(scope)
        except FieldAbsent as absence:
            if absence.variable != self.item:
                raise
            return True


class Exists(Loop):
    def value(self, scope: Scope) -> bool:
        source = self._source
        is_partial = isinstance(source, Variable) and source.name not in scope and partly_known(source.name) in scope
        if is_partial and _decide(True, self._known_scopes(scope), self._body.value):
            return True
        return _decide(True, self._scopes(scope), self._body.value)

    def _known_scopes(self, scope: Scope) -> Iterator[Scope]:
        for item in scope[partly_known(str(self._source.variable))]:
            tick()
            yield {**scope, self.item: item}


class Filter(Loop):
    def value(self, scope: Scope) -> Any:
        return [inner[self.item] for inner in self._scopes(scope) if truth(self._body.value(inner))]


class ExistsOne(Filter):
    def value(self, scope: Scope) -> bool:
        return len(super().value(scope)) == 1


class Map(Loop):
    def value(self, scope: Scope) -> list[Any]:
        return [self._body.value(inner) for inner in self._scopes(scope)]


LOOPS: dict[str, type[Loop]] = {
    "all": All,
    "exists": Exists,
    "exists_one": ExistsOne,
    "existsOne": ExistsOne,
    "filter": Filter,
    "map": Map,
}

"""The nodes of an expression. Each gives its value, or raises FieldAbsent or EvaluationFailed."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from typing import Any

from tool_registry.budget import tick
from tool_registry.cel.errors import (
    EvaluationFailed,
    FailedOnThisData,
    FieldAbsent,
    FieldNeeded,
    NullUsed,
    wrong_operands,
)
from tool_registry.cel.functions import FUNCTIONS, is_whole, truth

Scope = dict[str, Any]

# The policy's time zone travels in the scope, under a name that no source can spell.
ZONE = "@zone"
# So does whether a part that reads an absent argument is left out, or fails as CEL has it.
PASSES_OVER_ABSENT = "@passes-over-absent"
# And whether the part stands under an odd number of `!`, where `&&` offers alternatives as `||` does elsewhere.
_NEGATED = "@negated"
_KEYS = (str, int, float)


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
        if self.name == "caller":
            raise FieldNeeded("the request names no caller")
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
            if scope[PASSES_OVER_ABSENT]:
                raise FieldAbsent(self.variable)
            raise FieldNeeded(f"the call has no {'.'.join(self.steps() or ['such field'])}")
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


class Not(Call):
    def __init__(self, operand: Term) -> None:
        super().__init__("!", operand)

    def value(self, scope: Scope) -> Any:
        return super().value(scope | {_NEGATED: not scope.get(_NEGATED)})


class Choice(Term):
    def __init__(self, condition: Term, if_true: Term, if_false: Term) -> None:
        self.children = condition, if_true, if_false

    def value(self, scope: Scope) -> Any:
        condition, if_true, if_false = self.children
        try:
            is_true = truth(condition.value(scope))
        except FieldAbsent:
            # Nobody can say which side was meant, so they have to agree.
            values = []
            for side in (if_true, if_false):
                with suppress(FieldAbsent):
                    values.append(side.value(scope))
            if not values:
                raise
            if not FUNCTIONS["=="](values[0], values[-1]):
                raise FieldNeeded("the call lacks a field that a condition reads") from None
            return values[0]
        return (if_true if is_true else if_false).value(scope)


class Logic(Term):
    """`||`, which true decides, or `&&`, which false decides."""

    def __init__(self, decisive: bool, left: Term, right: Term) -> None:
        self.children = left, right
        self._decisive = decisive

    def value(self, scope: Scope) -> bool:
        return _decide(self._decisive, self.children, lambda side: side.value(scope), scope)


def _decide(decisive: bool, cases: Iterable[Any], test: Callable[[Any], Any], scope: Scope) -> bool:
    """One decisive case settles it, whatever the others raise.

    An absent field never speaks for the rule: `false || absent` is false, and `true && absent` is absent.
    """
    failure: EvaluationFailed | None = None
    absence: FieldAbsent | None = None
    has_a_value = False
    for case in cases:
        try:
            if truth(test(case)) is decisive:
                return decisive
            has_a_value = True
        except FieldAbsent as error:
            absence = error
        except EvaluationFailed as error:
            # Once the nulls are out, the other failures show again.
            if failure is None or isinstance(error, NullUsed):
                failure = error
    if failure and absence and not isinstance(failure, FailedOnThisData):
        raise FailedOnThisData(*failure.args)
    if failure:
        raise failure
    are_alternatives = decisive != bool(scope.get(_NEGATED))
    if absence and not (has_a_value and are_alternatives):
        raise absence
    return not decisive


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

    def _each(self, scope: Scope) -> list[tuple[Any, Any]]:
        """Each item with the body's value. To leave one out could hide it from a limit, so each needs its fields."""
        results = []
        for inner in self._scopes(scope):
            try:
                results.append((inner[self.item], self._body.value(inner)))
            except FieldAbsent as absence:
                if absence.variable == "args":
                    raise
                raise FieldNeeded("an item lacks a field that the rule reads") from None
        return results


class All(Loop):
    def value(self, scope: Scope) -> bool:
        return _decide(False, self._scopes(scope), self._body.value, scope)


class Exists(Loop):
    def value(self, scope: Scope) -> bool:
        return _decide(True, self._scopes(scope), self._body.value, scope)


class Filter(Loop):
    def value(self, scope: Scope) -> Any:
        return [item for item, keeps in self._each(scope) if truth(keeps)]


class ExistsOne(Filter):
    def value(self, scope: Scope) -> bool:
        return len(super().value(scope)) == 1


class Map(Loop):
    def value(self, scope: Scope) -> list[Any]:
        return [value for _, value in self._each(scope)]


LOOPS: dict[str, type[Loop]] = {
    "all": All,
    "exists": Exists,
    "exists_one": ExistsOne,
    "existsOne": ExistsOne,
    "filter": Filter,
    "map": Map,
}

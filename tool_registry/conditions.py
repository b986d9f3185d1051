"""All that a policy asks of a call beyond its schema, as one list."""

from dataclasses import dataclass

from propcache import cached_property
from pydantic import BaseModel

from tool_registry.expressions import Expression
from tool_registry.policy import Check, Limit, OnFail, Policy, ResultSource, Rule, Source


@dataclass(frozen=True)
class Grounded:
    field: str
    sources: tuple[Source, ...]
    only_links: bool = False
    """Whether it is the links and addresses inside the field's text that need a source."""
    message: str | None = None


@dataclass(frozen=True)
class MaxRepeats:
    limit: int


@dataclass(frozen=True)
class Validators:
    """A Pydantic model's own validation. Only a process that has the model can run it, so it is never stored."""

    model: type[BaseModel]
    has_code: bool
    """Whether the model has functions of its own, and not only types."""


@dataclass(frozen=True)
class Condition:
    """`policy` is the name that it is registered under. `timezone` and `trusted` are that policy's."""

    policy: str
    name: str
    test: Rule | Grounded | MaxRepeats | Validators | Limit | Check
    timezone: str = "UTC"
    is_shadow: bool = False
    on_fail: OnFail = "reprompt"
    trusted: tuple[str, ...] = ()

    def __hash__(self) -> int:
        return hash((self.policy, self.name))

    @property
    def denies(self) -> bool:
        return self.on_fail == "deny" and not self.is_shadow

    @property
    def asks_approval(self) -> bool:
        return self.on_fail == "approve" and not self.is_shadow

    @property
    def guards(self) -> bool:
        """Whether no call may go out unless this was shown to hold. `max_repeats` only breaks loops."""
        if isinstance(self.test, Validators):
            return not self.is_shadow and self.test.has_code
        return not self.is_shadow and not isinstance(self.test, MaxRepeats)

    @property
    def expressions(self) -> list[Expression]:
        match self.test:
            case Rule() as rule:
                return [rule.expression]
            case Limit() as limit:
                return list(filter(None, (limit.sum_expression, limit.per_expression)))
            case Grounded(sources=sources):
                return [one.expression for one in sources if isinstance(one, ResultSource) and one.expression]
        return []

    @property
    def fields(self) -> list[tuple[str, ...]]:
        """The paths under the arguments that it reads."""
        own = [tuple(self.test.field.split("."))] if isinstance(self.test, Grounded) else []
        return own + [steps for expression in self.expressions for steps in expression.fields]

    @cached_property
    def reads_history(self) -> bool:
        return isinstance(self.test, Grounded | MaxRepeats) or any(one.reads_history for one in self.expressions)

    @cached_property
    def reads_circumstances(self) -> bool:
        """Whether it needs more than the call: the history, the caller, the time or what a limit has used."""
        if isinstance(self.test, Rule):
            return self.test.expression.reads_circumstances
        return isinstance(self.test, Grounded | MaxRepeats | Limit)


def conditions_of(name: str, policy: Policy) -> list[Condition]:
    zone, trusted = policy.timezone, tuple(policy.trusted)
    found = []
    for kind, tests in policy.tests.items():
        for number, test in enumerate(tests, 1):
            own_name = test.name or f"{kind.removesuffix('s')}-{number}"
            found.append(Condition(name, own_name, test, zone, test.mode == "shadow", test.on_fail, trusted))
    for field, own in policy.fields.items():
        for kind, sources in (("grounded", own.grounded), ("grounded_links", own.grounded_links)):
            if sources:
                grounded = Grounded(field, tuple(sources), kind == "grounded_links", own.message)
                found.append(Condition(name, f"{kind}:{field}", grounded, zone, False, own.on_fail, trusted))
    if policy.max_repeats:
        found.append(Condition(name, "max_repeats", MaxRepeats(policy.max_repeats)))
    return found

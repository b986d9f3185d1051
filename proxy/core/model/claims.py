"""What a reply's calls need before they go out, which only the ledger or a person can give."""

from collections.abc import Callable, Mapping, Sequence
from decimal import Decimal
from typing import Literal, NamedTuple

from tool_registry.conditions import Condition
from tool_registry.policy import Limit
from tool_registry.values import EXACT


class Charge(NamedTuple):
    """What a call takes of a limit. `per` is whose share that is."""

    rule: Condition
    limit: Limit
    per: str
    amount: Decimal

    @property
    def account(self) -> tuple[str, str, str]:
        return self.rule.policy, self.limit.measure, self.per


class Approval(NamedTuple):
    """Where a request for one stands. With no `id`, nothing is stored. One that is `unasked` could not be made."""

    status: Literal["waiting", "approved", "refused", "unasked"]
    id: str | None = None
    decided_by: str | None = None


Approvals = Mapping[tuple[int, str], Approval]
"""By their needs' keys."""


class Need(NamedTuple):
    """Of the call at `position`: room in a limit, or with no `charge` a person's word on a rule.

    That counts even where the rule is not broken, since it may have been when the same call was last made.
    """

    position: int
    tool: str
    arguments: str
    rule: Condition
    is_enforced: bool
    charge: Charge | None = None
    is_broken: bool = False
    subject: str = ""
    """If a person may lift the rule: the same for just this rule, tool, arguments and caller."""
    message: str = ""
    detail: str = ""

    @property
    def key(self) -> tuple[int, str]:
        """The same call twice in one reply needs two approvals."""
        return self.position, self.subject


class Claim(NamedTuple):
    """It is granted as a whole, or not at all. `caller` is JSON."""

    needs: Sequence[Need]
    caller: str = "null"
    last_words: str = ""

    @property
    def charges(self) -> list[Charge]:
        return [need.charge for need in self.needs if need.charge]


class Clearance(NamedTuple):
    """`unmet` are the rules that are broken and the limits with no room."""

    unmet: Sequence[Need]
    approvals: Approvals

    @property
    def to_approve(self) -> list[Need]:
        """Nobody is asked about a reply that a limit denies anyway."""
        needs = [need for need in self.unmet if need.is_enforced]
        return needs if all(need.rule.asks_approval for need in needs) else []

    @property
    def is_granted(self) -> bool:
        are_lifted = all(self.status_of(need) == "approved" for need in self.unmet if need.is_enforced)
        return are_lifted and all(approval.status == "approved" for approval in self.approvals.values())

    @property
    def may_yet_be_granted(self) -> bool:
        statuses = {approval.status for approval in self.approvals.values()}
        return "waiting" in statuses and statuses <= {"waiting", "approved"}

    def with_refusals_among(self, decided: Approvals) -> "Clearance":
        """For calls whose verdict has not outlasted the wait: a no still counts, and a yes is not used."""
        refused = {key: approval for key, approval in decided.items() if approval.status == "refused"}
        return self._replace(approvals={**self.approvals, **refused})

    def status_of(self, need: Need) -> str | None:
        return self.approvals[need.key].status if need.key in self.approvals else None


def unmet_needs(claim: Claim, used: Callable[[Charge], Decimal]) -> list[Need]:
    """`used` says what earlier replies have taken within the limit's span. The calls of this one add up too."""
    unmet = []
    totals: dict[tuple[str, str, str], Decimal] = {}
    for need in claim.needs:
        if charge := need.charge:
            share = (need.rule.policy, need.rule.name, charge.per)
            totals[share] = EXACT.add(totals[share] if share in totals else used(charge), charge.amount)
            if charge.amount and totals[share] > charge.limit.ceiling:
                whose, limit = f" for {charge.per}" if charge.per else "", charge.limit
                detail = f"This call makes it {totals[share]:f} within {limit.within}{whose}. The limit is {limit.max}."
                unmet.append(need._replace(detail=detail))
        elif need.is_broken:
            unmet.append(need)
    return unmet


def entries_of(claim: Claim) -> list[tuple[Need, Charge]]:
    """What a granted claim takes: one entry for each call and account, under the limit that remembers longest."""
    charged = [(need, need.charge) for need in claim.needs if need.charge and need.charge.amount]
    charged.sort(key=lambda entry: entry[1].limit.seconds)
    return list({(need.position, charge.account): (need, charge) for need, charge in charged}.values())

"""Stands in for a policy's services, the ledger and the people who approve, where nothing may be sent or taken."""

from decimal import Decimal

from proxy.core.model.claims import Approval, Approvals, Charge, Claim, Clearance, unmet_needs
from proxy.core.model.context import Context
from proxy.core.policy.checks import Answer, Question


class DryRun:
    """Each service says yes, nothing of a limit has been used, and nobody decides."""

    def ask(self, question: Question, context: Context) -> Answer:
        return Answer(True)

    def clear(self, claim: Claim, decided: Approvals | None = None) -> Clearance:
        unmet, decided = unmet_needs(claim, self.used), decided or {}
        keys = [need.key for need in Clearance(unmet, {}).to_approve]
        return Clearance(unmet, {key: decided.get(key, Approval("waiting")) for key in keys})

    def decisions_on(self, claim: Claim, clearance: Clearance) -> Approvals:
        return {}

    def used(self, charge: Charge) -> Decimal:
        return Decimal()

"""Stands in for a policy's services, the ledger and the people who approve, where nothing may be sent or taken."""

from decimal import Decimal

from proxy.core.model.claims import Approval, Charge, Claim, Clearance, unmet_needs
from proxy.core.model.context import Context
from proxy.core.policy.checks import Answer, Question


class DryRun:
    """Each service says yes, nothing of a limit has been used, and nobody has decided."""

    def ask(self, question: Question, context: Context) -> Answer:
        return Answer(True)

    def clear(self, claim: Claim, stands: object = None) -> Clearance:
        unmet = unmet_needs(claim, self.used)
        return Clearance(unmet, {need.key: Approval("waiting") for need in Clearance(unmet, {}).to_approve})

    def used(self, charge: Charge) -> Decimal:
        return Decimal()

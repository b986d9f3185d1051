"""Checks calls in a loop of your own. It needs no model: python check_calls.py"""

from pydantic import BaseModel, field_validator

import toolmend


class Refund(BaseModel):
    """Refund an order."""

    order: str
    amount: float

    @field_validator("amount")
    @classmethod
    def within_the_limit(cls, amount: float) -> float:
        if amount > 500:
            raise ValueError("a refund above 500 needs a manager")
        return amount


# The order's number has to come from the user, and not from the model's imagination.
policy = {"name": "Refund", "policy": {"fields": {"order": {"grounded": ["user"]}}}}
checker = toolmend.Checker([Refund, policy])
history = [{"role": "user", "content": "Please refund 40 on order A-17."}]

for arguments in (
    '{"order": "A-17", "amount": "40",}',
    '{"order": "A-17", "amount": 900}',
    '{"order": "B-2", "amount": 40}',
):
    result = checker.check("Refund", arguments, messages=history)
    if result.arguments is None:
        print(f"{result.outcome}: {result.faults[0].path} {result.faults[0].message}")
    else:
        print(f"{result.outcome}: {result.instance!r}")

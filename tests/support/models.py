"""Pydantic models that tests of the Python API hand over."""

from pydantic import BaseModel, field_validator, model_validator


class Refund(BaseModel):
    order: str
    amount: int

    @field_validator("amount")
    @classmethod
    def within_the_limit(cls, amount):
        if amount > 500:
            raise ValueError("a refund above 500 needs a manager")
        return amount


class Stay(BaseModel):
    first_night: int
    last_night: int

    @model_validator(mode="after")
    def in_order(self):
        assert self.first_night <= self.last_night, "the last night is before the first"
        return self


def counting_refund():
    """A model called Refund, and the amounts that its validator has seen."""
    seen = []

    class Refund(BaseModel):
        order: str
        amount: int

        @field_validator("amount")
        @classmethod
        def within_the_limit(cls, amount):
            seen.append(amount)
            if amount == 13:
                raise KeyError("no such rate")
            if amount > 500:
                raise ValueError("a refund above 500 needs a manager")
            return amount

    return Refund, seen

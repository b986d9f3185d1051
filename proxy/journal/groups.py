"""The groups in which the journal counts outcomes."""

from typing import get_args

from proxy.core.model.findings import STOPPED, Outcome

OUTCOMES: tuple[str, ...] = get_args(Outcome)
LOST = ("withdrawn", "exhausted")
# What can become of a call with a fault, under the names of the hourly sums' columns.
FAULT_ENDS = {"reprompted": ("reprompted",), "lost": LOST, "denied": STOPPED, "invalid": ("invalid",)}
REJECTED = tuple(outcome for outcomes in FAULT_ENDS.values() for outcome in outcomes)
GROUPS = {"lost": LOST, "rejected": REJECTED}
WOULD_BE = ("repaired", *STOPPED)
"""In shadow mode these outcomes only say what would have been done."""
OVERLAP = ""
"""As a kind of fault, it takes back what a call with several kinds in one field has added twice to that field."""

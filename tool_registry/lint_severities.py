"""How much each lint finding matters."""

from typing import Literal

Severity = Literal["info", "warning", "error"]

MILDEST_FIRST: tuple[Severity, ...] = ("info", "warning", "error")

SEVERITIES: dict[str, Severity] = {
    # The definition does not do what its author meant.
    "enum-on-list": "error",
    "misspelt-keyword": "error",
    "blank-keyword": "error",
    "policy-on-critical": "error",
    "required-undeclared": "error",
    # Bad calls are likely, and would pass as valid.
    "choices-not-enum": "warning",
    "date-without-format": "warning",
    "deny-on-absent": "warning",
    "list-without-items": "warning",
    "no-properties": "warning",
    "number-as-string": "warning",
    "rule-on-string": "warning",
    "string-or-number": "warning",
    # Good advice, which most tools that work do not follow.
    "abbreviated-name": "info",
    "deep-nesting": "info",
    "list-without-max-items": "info",
    "missing-description": "info",
    "no-required": "info",
    "open-object": "info",
    "thin-description": "info",
}


def reaches(severity: Severity, threshold: Severity) -> bool:
    return MILDEST_FIRST.index(severity) >= MILDEST_FIRST.index(threshold)

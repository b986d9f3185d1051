"""Runs a Pydantic model's own validation. That is the user's code, so it runs last, and once for each attempt."""

import json
from dataclasses import replace

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from proxy.core.model.checked import Checked
from proxy.core.model.contract import compiled
from proxy.core.model.findings import Fault
from proxy.core.policy.conditions import findings_of
from proxy.errors import ProxyError
from tool_registry.conditions import Condition, Validators
from tool_registry.values import Path

_MAX_FAULTS = 50


def validated(item: Checked) -> Checked:
    """Raises ProxyError if a validator fails in any other way than by refusing the value."""
    for condition in item.conditions:
        if not isinstance(condition.test, Validators) or item.mode == "off":
            continue
        verdict, model = item.verdict, condition.test.model
        # Pydantic would only repeat a schema's faults, and a validator may take it that there are none.
        if verdict.repaired is None or not all(fault.rule for fault in verdict.faults_of_values):
            continue
        faults = []
        try:
            verdict = replace(verdict, instance=model.model_validate_json(verdict.repaired))
        except ValidationError as refusal:
            errors = refusal.errors(include_url=False, include_input=False)[:_MAX_FAULTS]
            faults = [_as_fault(error, item, condition) for error in errors]
        except Exception as error:
            if item.mode != "enforce" or condition.is_shadow:
                continue
            message = f"client: a validator of {model.__name__} raised {type(error).__name__}: {error}"
            raise ProxyError(500, "validator_failed", message, final=True) from error

        findings = findings_of(condition, list(dict.fromkeys(faults)))
        item = replace(item, verdict=verdict.with_findings(findings))
    return item


def _as_fault(error: ErrorDetails, item: Checked, condition: Condition) -> Fault:
    # Pydantic's location also names the members of unions, which are no steps into the value.
    path: Path = ()
    value = json.loads(item.verdict.repaired or "null")
    for step in error["loc"]:
        is_key = isinstance(value, dict) and step in value
        is_index = isinstance(value, list) and isinstance(step, int) and step < len(value)
        if is_key or is_index:
            path, value = (*path, step), value[step]
    if error["type"] == "missing":
        path = (*path, *error["loc"][-1:])

    message = error["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, ")
    dotted = compiled(item.spec).field_of(path) if item.spec else ""
    return Fault("rule", "rule", path, message, field=dotted, rule=condition)

"""What is particular to a coding agent's calls: its tools' aliases, and which faulty calls it may be given."""

from typing import Any

from proxy.core.model.contract import Contract
from proxy.core.model.findings import Findings, faults_in, repairs_in
from tool_registry.values import UNDEFINED, Path

# Claude Code's tools. Models write the keys of Anthropic's text editor tool, on which they were trained.
_KEY_ALIASES = {
    "Read": {"path": "file_path"},
    "Write": {"path": "file_path", "file_text": "content"},
    "Edit": {"path": "file_path", "old_str": "old_string", "new_str": "new_string"},
    "MultiEdit": {"path": "file_path", "old_str": "old_string", "new_str": "new_string"},
    "NotebookEdit": {"path": "notebook_path"},
}
# Codex's tools. Their schemas say `number` for these fields, and their parsers refuse `60000.0`.
_INTEGER_FIELDS = {
    "exec_command": ("yield_time_ms", "max_output_tokens"),
    "write_stdin": ("yield_time_ms", "max_output_tokens", "session_id"),
    "shell": ("timeout_ms",),
    "shell_command": ("timeout_ms",),
    "wait_agent": ("timeout_ms",),
}
# Where these faults remain, the repaired arguments hold a stand-in: null, or one of a text's two readings.
_WITH_STAND_IN = ("undefined", "untyped")


def shipped_alias(key: str, contract: Contract, path: Path) -> str | None:
    """The field that an undeclared key stands for in an agent's tool, unless a policy has a say in it."""
    if not contract.spec.for_agent or contract.policy.unknown_keys == "reprompt":
        return None
    field = _KEY_ALIASES.get(contract.spec.name, {}).get(key)
    if field is None or contract.policy.field((*path, field)):
        return None
    return field


def is_read_as_integer(contract: Contract, path: Path) -> bool:
    return len(path) == 1 and path[0] in _INTEGER_FIELDS.get(contract.spec.name, ())


def is_faithful(repaired: dict[str, Any], findings: Findings, contract: Contract) -> bool:
    """Whether arguments that still have faults say nothing that the model did not."""
    if any(fault.code in _WITH_STAND_IN for fault in faults_in(findings)) or _holds_undefined(repaired):
        return False

    # An undeclared key beside a default may hold the value that the default has taken the place of.
    for repair in repairs_in(findings):
        if repair.kind != "missing":
            continue
        parent: Any = repaired
        branches = contract.root.branches()
        for step in repair.path[:-1]:
            parent = parent[step]
            positions = [branch.item(step) if isinstance(step, int) else branch.child(step) for branch in branches]
            branches = [branch for position in positions for branch in position.branches()]
        for key in parent:
            if not any(branch.declares(key) for branch in branches):
                return False
    return True


def _holds_undefined(value: Any) -> bool:
    if isinstance(value, dict):
        return any(map(_holds_undefined, value.values()))
    if isinstance(value, list):
        return any(map(_holds_undefined, value))
    return value is UNDEFINED

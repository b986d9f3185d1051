"""Settings that a release had and this one lacks. Whoever still gives one is told the upgrade step."""

from collections.abc import Mapping
from typing import Any

from tool_registry.errors import InvalidDocument

REMOVED_SWITCHES = {
    "follow_up": "was removed in 0.3.0; delete it. A model is no longer pushed, and an empty reply is always asked for"
    " again",
}
_EAGER = (
    "`eager` was removed in 0.3.0; delete the setting, or write `all`. The model is now asked about markup beside prose"
)


def refuse_removed(settings: Mapping[str, Any]) -> None:
    problems = [(name, step) for name, step in REMOVED_SWITCHES.items() if name in settings]
    if settings.get("recover_calls") == "eager":
        problems.append(("recover_calls", _EAGER))
    if problems:
        raise InvalidDocument(problems)

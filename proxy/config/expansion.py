"""`${NAME}` in the config file. What a name stands for may be a secret, so no error here quotes it."""

import os
import re
from typing import Any

from tool_registry.errors import InvalidDocument
from tool_registry.values import Path

_REFERENCE = re.compile(r"\$\$\{|\$\{(?:(?P<name>[A-Za-z_]\w*)(?::-(?P<default>[^{}]*))?\})?", re.A)
_ESCAPED = "$${"
# Words for a model or a user, in which `${…}` may be meant. Tools see to their own paths.
_LEFT_AS_WRITTEN = ("feedback_template", "exhausted_message", "tools", "apps")


def expanded_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Takes the server's settings, or one app's."""
    problems: list[tuple[Path, str]] = []
    wanted = {name: value for name, value in settings.items() if name not in _LEFT_AS_WRITTEN}
    result: dict[str, Any] = _expanded(wanted, (), problems)
    if problems:
        raise InvalidDocument(problems)
    return settings | result


def expanded_text(text: str) -> str:
    return _REFERENCE.sub(_value_of, text)


def _expanded(value: Any, place: Path, problems: list[tuple[Path, str]]) -> Any:
    if isinstance(value, dict):
        return {key: _expanded(item, (*place, key), problems) for key, item in value.items()}
    if isinstance(value, list):
        return [_expanded(item, (*place, index), problems) for index, item in enumerate(value)]
    try:
        return expanded_text(value) if isinstance(value, str) else value
    except InvalidDocument as error:
        problems.append((place, str(error)))
        return None


def _value_of(reference: re.Match[str]) -> str:
    if reference[0] == _ESCAPED:
        return "${"
    name = reference["name"]
    if name is None:
        raise InvalidDocument([("", "expected ${NAME} or ${NAME:-default}; write $${ for a literal ${")])
    value: str | None = os.environ.get(name) or reference["default"]
    if value is None:
        raise InvalidDocument([("", f"the variable {name} is unset or empty; set it, or write $${{ for a literal ${{")])
    return value

"""Applies healings to a request. A field that none of them changes keeps its bytes."""

from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from functools import partial
from typing import Any, NamedTuple

import msgspec

from proxy.dialects import envelope
from proxy.dialects.base import Request
from proxy.dialects.envelope import Json
from proxy.healing import chat, messages, namespaces, responses, schemas
from proxy.healing.healings import OF_RESULTS, Healing, Healings

_FIELDS = ("messages", "input", "tools", "functions", "tool_choice", "previous_response_id", "conversation", "thread")
_Step = Callable[[Json], Json]
_HISTORY_STEPS: dict[str, Mapping[Healing, _Step]] = {
    "chat": chat.STEPS,
    "responses": responses.STEPS,
    "messages": messages.STEPS,
}
# A past call's numbers keep all their digits.
_EXACT = msgspec.json.Decoder(float_hook=Decimal)


class Healed(NamedTuple):
    """`applied` are the healings that changed something."""

    request: Request
    applied: tuple[Healing, ...]
    real_names: namespaces.RealNames


def heal(request: Request, wanted: Healings) -> Healed:
    try:
        return _heal(request, wanted)
    except (ValueError, ArithmeticError, RecursionError):
        # A request too malformed to be read gets its error from upstream.
        return Healed(request, (), {})


def _heal(request: Request, wanted: Healings) -> Healed:
    given = {key: _read(request.fields[key]) for key in _FIELDS if key in request.fields}
    body, applied = given, []
    # A late result would otherwise be taken for a missing one and an orphan.
    if wanted & OF_RESULTS:
        wanted |= {Healing.LATE_RESULT}
    for healing, step in _steps(request.api):
        if healing in wanted and (healed := step(body)) != body:
            body = healed
            applied.append(healing)
    real_names = namespaces.real_names(given) if Healing.FLAT_NAMESPACE in applied else {}
    return Healed(_with_changes(request, given, body), tuple(applied), real_names)


def _with_changes(request: Request, given: Json, healed: Json) -> Request:
    changes = {key: value for key, value in healed.items() if value != given[key]}
    return request.replacing(**changes) if changes else request


def _steps(api: str) -> Iterator[tuple[Healing, _Step]]:
    """Each step gives a new body, and leaves the old one as it was."""
    yield from _HISTORY_STEPS[api].items()
    for healing in schemas.LOOSENERS:
        yield healing, partial(schemas.loosened, healing)
    if api == "responses":
        yield Healing.FLAT_NAMESPACE, namespaces.flattened


def _read(raw: msgspec.Raw) -> Any:
    try:
        return _EXACT.decode(raw)
    except ValueError:
        return envelope.loads(raw)

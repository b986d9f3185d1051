"""Applies healings to a request. A field that none of them changes keeps its bytes."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from proxy.core.model.names import Aliases
from proxy.core.model.reply import NOTHING_SAID
from proxy.dialects.base import Request
from proxy.dialects.envelope import Json
from proxy.dialects.rewrites.healings import Healing

# A past call's numbers keep all their digits.
_EXACT = msgspec.json.Decoder(float_hook=Decimal)
# What is too malformed to be healed gets its error from upstream.
_MALFORMED = (ValueError, TypeError, ArithmeticError, RecursionError)


class Healed(NamedTuple):
    """`applied` are the healings that changed something, and `aliases` the names that the tools went up under."""

    request: Request
    applied: tuple[Healing, ...] = ()
    aliases: Aliases | None = None


def heal(
    request: Request, table: Sequence[Healing], wanted: Collection[Healing], *, keeps_history: bool = False
) -> Healed:
    """With `keeps_history`, a healing is left out if a rule could tell its history from the app's."""
    needed = {name for row in wanted for name in row.needs}
    try:
        given = body = {key: _read(raw) for key, raw in request.fields.items()}
        history = _as_rules_see(request) if keeps_history else None
    except _MALFORMED:
        return Healed(request)

    applied: list[Healing] = []
    aliases: Aliases = {}
    for row in table:
        if row not in wanted and row.name not in needed:
            continue
        with suppress(*_MALFORMED):
            healed = row.rewrite(body)
            if healed == body:
                continue
            if keeps_history and _as_rules_see(_with_body(request, given, healed)) != history:
                continue
            # A tool may get a second new name.
            if row.aliases:
                aliases |= {alias: aliases.get(name, name) for alias, name in row.aliases(body).items()}
            applied.append(row)
            body = healed

    if not applied:
        return Healed(request)
    return Healed(_with_body(request, given, body), tuple(applied), aliases)


def _with_body(request: Request, given: Json, body: Json) -> Request:
    changes = {key: value for key, value in body.items() if key not in given or value != given[key]}
    return request.replacing(**changes).without(given.keys() - body.keys())


def _as_rules_see(request: Request) -> object:
    """The calls, and who has said which lines. Ids, empty turns and the ends of messages don't count."""
    history = request.read_history()
    lines = {(message.role, line.strip()) for message in history.messages for line in message.text.splitlines()}
    said = {(role, line) for role, line in lines if line not in ("", NOTHING_SAID)}
    return [call._replace(id="") for call in history.calls], said


def _read(raw: msgspec.Raw) -> Any:
    try:
        return _EXACT.decode(raw)
    except ValueError:
        return json.loads(bytes(raw).decode(errors="replace"), parse_float=Decimal)

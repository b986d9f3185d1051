"""Applies healings to a request. A field that none of them changes keeps its bytes."""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from proxy.core.model.names import Aliases
from proxy.dialects.base import Request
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


def heal(request: Request, table: Sequence[Healing], wanted: Collection[Healing]) -> Healed:
    needed = {name for row in wanted for name in row.needs}
    try:
        given = body = {key: _read(raw) for key, raw in request.fields.items()}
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
            # A tool may get a second new name.
            if row.aliases:
                aliases |= {alias: aliases.get(name, name) for alias, name in row.aliases(body).items()}
            applied.append(row)
            body = healed

    if not applied:
        return Healed(request)
    changes = {key: value for key, value in body.items() if key not in given or value != given[key]}
    return Healed(request.replacing(**changes).without(given.keys() - body.keys()), tuple(applied), aliases)


def _read(raw: msgspec.Raw) -> Any:
    try:
        return _EXACT.decode(raw)
    except ValueError:
        return json.loads(bytes(raw).decode(errors="replace"), parse_float=Decimal)

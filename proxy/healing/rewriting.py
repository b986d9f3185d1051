"""Applies healings to a request. A field that none of them changes keeps its bytes."""

from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

import msgspec

from proxy.core.model.reply import Reply
from proxy.dialects import envelope
from proxy.dialects.base import Request
from proxy.dialects.dialect import Dialect
from proxy.dialects.rewrites.healings import OF_RESULTS, Healing, Healings

# A past call's numbers keep all their digits.
_EXACT = msgspec.json.Decoder(float_hook=Decimal)


class Healed(NamedTuple):
    """`applied` are the healings that changed something. `restore` undoes them in the reply."""

    request: Request
    applied: tuple[Healing, ...] = ()
    restore: Callable[[Reply], None] | None = None


def heal(dialect: Dialect, request: Request, wanted: Healings) -> Healed:
    # A late result would otherwise be taken for a missing one and an orphan.
    if wanted & OF_RESULTS:
        wanted |= {Healing.LATE_RESULT}
    try:
        given = {key: _read(raw) for key, raw in request.fields.items()}
        body, applied = given, []
        for healing, rewrite in dialect.rewrites.items():
            if healing in wanted and (healed := rewrite(body)) != body:
                body = healed
                applied.append(healing)
        changes = {key: value for key, value in body.items() if value is not given[key] and value != given[key]}
        return Healed(
            request.replacing(**changes) if changes else request, tuple(applied), dialect.restorer(given, applied)
        )
    except (ValueError, ArithmeticError, RecursionError):
        # A request too malformed to be read gets its error from upstream.
        return Healed(request)


def _read(raw: msgspec.Raw) -> Any:
    try:
        return _EXACT.decode(raw)
    except ValueError:
        return envelope.loads(raw)

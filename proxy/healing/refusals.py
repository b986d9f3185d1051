"""An error of upstream's, read for what it may say about the request."""

import re
from collections.abc import Iterable
from contextlib import suppress

from proxy.dialects import envelope
from proxy.dialects.call_errors import call_error_in, error_object
from proxy.dialects.envelope import text_at
from proxy.dialects.rewrites.healings import Wording

STATUSES = (400, 422, 500)
_READ_BYTES = 4096
# An error may quote the request, whose keys would name every field that it has.
_KEY = re.compile(r"""[{,]\s*+\\*+["'][\w$]++\\*+["']\s*+:""")


class Refusal:
    def __init__(self, status: int, body: bytes) -> None:
        self.status = status
        # Not the message alone: gateways wrap the server's error in fields of their own.
        self._words = _KEY.sub(" ", body[:_READ_BYTES].decode(errors="replace").lower())
        error = None
        with suppress(ValueError, RecursionError):
            error = envelope.loads(body)
        self.is_about_the_request = status in STATUSES and call_error_in(error, status) is None
        self.gist = re.sub(r"\d+", "", text_at(error_object(error), "message")[:_READ_BYTES] or self._words)
        """The same for the same error, though it now points at another position."""

    def says(self, wordings: Iterable[Wording]) -> bool:
        return any(wording.is_in(self._words) for wording in wordings)

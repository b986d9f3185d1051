"""What a row of the table says of one healing."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import IntEnum

from proxy.core.model.context import Loosened
from proxy.core.model.names import Aliases
from proxy.dialects.envelope import Json

Rewrite = Callable[[Json], Json]
"""Gives a new body, and leaves the old one as it was."""


class Wording:
    """A pattern for an error in lower case, and the servers that word it so."""

    def __init__(self, source: str, pattern: str) -> None:
        self.source = source
        self.is_in = re.compile(pattern, re.S).search


class Guess(IntEnum):
    """When a healing is tried on an error that names none. Only one that keeps a request's meaning ever is."""

    BROKEN = 1
    """No server need take this."""
    ODD = 2
    """It is valid, and some servers refuse it. To change it would void signed thinking, so it comes second."""
    CUSTOM = 3
    """A server that knows custom calls is better off with them."""


@dataclass(frozen=True, eq=False)
class Healing:
    name: str
    """As the reply, the log, the journal and the metrics give it. Rows for one kind of fault share it."""
    rewrite: Rewrite
    named_by: Sequence[Wording] = ()
    guess: Guess | None = None
    last_resort_for: Sequence[Wording] = ()
    """It answers these only once the rows that they name have not helped."""
    needs: Sequence[str] = ()
    """The healings without which it would go wrong."""
    loosens: Loosened | None = None
    """What the check of the reply has to make up for. Where there is no such check, the row is not applied."""
    aliases: Callable[[Json], Aliases] | None = None
    """The names that it gives to the tools of that body."""

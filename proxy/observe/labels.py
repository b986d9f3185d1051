"""Bounds the names that clients and models can put into metrics and statistics."""

from proxy.core.model.excerpts import printable
from proxy.records import CallRecord

OTHER = "other"


class Labels:
    """The metrics and the journal's statistics share these caps, so that they count alike."""

    def __init__(self) -> None:
        self._models = Capped(100)
        self._fields = Capped(500)
        self._tools = Capped(250)
        # Invented names have their own cap, so that they can't crowd out the real tools.
        self._invented_tools = Capped(30)

    def model(self, name: str) -> str:
        return name if name in self._models.seen else self._models(printable(name))

    def field(self, name: str) -> str:
        return self._fields(printable(name))

    def tool(self, call: CallRecord) -> str:
        if call.first.tool is None and not call.is_answer:
            return self._invented_tools(call.tool)
        return call.tool if call.first.terms.version else self._tools(call.tool)


class Capped:
    """Lets the first `limit` distinct values through, and turns the rest into `other`."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self.seen: set[str] = set()

    def __call__(self, value: str) -> str:
        if value not in self.seen:
            if len(self.seen) >= self._limit:
                return OTHER
            self.seen.add(value)
        return value

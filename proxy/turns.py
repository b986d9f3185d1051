"""What came of a request as a whole, and of the calls whose results it brought."""

from collections.abc import Sequence
from typing import Literal, NamedTuple

from cachetools import LRUCache

from proxy.core.check.results import is_repeat
from proxy.core.decide.decisions import GONE_OUT
from proxy.core.model.checked import CheckedCall
from proxy.core.model.excerpts import printable
from proxy.core.model.names import qualified
from proxy.core.read.announcements import announces_a_call
from proxy.records import CallRecord, RequestRecord

TurnResult = Literal["call", "answer", "words", "empty", "rejected", "upstream-failed", "unfinished"]
WITHOUT_A_CALL = ("words", "empty", "rejected")
UNLISTED = "(unlisted)"
_LAST_WORDS = 8000
_REMEMBERED = 10_000


class TurnRecord(NamedTuple):
    result: TurnResult
    stopped_short: bool = False
    reprompts: int = 0
    recovered: bool = False
    """Whether its re-prompts ended in a call of the model's, or an answer, with no fault."""


class Setback(NamedTuple):
    """A call that ran and failed, or that was made again for nothing."""

    kind: Literal["failed", "repeated"]
    model: str
    tool: str
    arguments: str
    schema: bytes | None
    version: int


class ReadRecord(NamedTuple):
    """A request's record, with all that is worked out from it."""

    record: RequestRecord
    calls: list[CallRecord]
    turn: TurnRecord | None
    """None for a request that was forwarded and answered."""
    setbacks: Sequence[Setback]


_AT_ONCE = TurnRecord("call")


class RecordReader:
    """It remembers who made the latest calls, and which results it has counted."""

    def __init__(self) -> None:
        self._makers: dict[tuple[str, str], str] = {}
        self._older_makers: dict[tuple[str, str], str] = {}
        self._counted: LRUCache[tuple[str, int], bool] = LRUCache(_REMEMBERED)

    def read(self, record: RequestRecord, *, is_early: bool = False) -> ReadRecord:
        """A record that is read early, before its client is served, is read again. Its results count then."""
        origin, calls = record.origin, record.calls()
        if origin.mode == "off":
            return ReadRecord(record, calls, None, ())
        turn = _turn_of(record, calls) if record.was_checked or record.lost_as else None
        # The app will send a request again that got no reply.
        setbacks = self._setbacks_of(record, calls) if origin.results and not (record.lost_as or is_early) else ()
        for call in calls:
            if isinstance(made := call.end.tries[-1], CheckedCall):
                self._makers[origin.app, made.new_id or made.call.id[:64]] = origin.model[:256]
        if len(self._makers) > _REMEMBERED:
            self._makers, self._older_makers = {}, self._makers
        return ReadRecord(record, calls, turn, setbacks)

    def _setbacks_of(self, record: RequestRecord, calls: list[CallRecord]) -> list[Setback]:
        origin, found = record.origin, []
        # An app that has a reply made anew sends the same results again.
        is_new = (origin.app, origin.history_hash) not in self._counted
        self._counted[origin.app, origin.history_hash] = True
        offers = {offer.name: offer for offer in origin.offered.by_name.values()} if origin.offered else {}
        delivered = [call.end.tries[-1] for call in calls if call.end.ending in GONE_OUT]
        for result in origin.results:
            offer = offers.get(result.name)
            tool = printable(qualified(offer.namespace, offer.name)) if offer else UNLISTED
            registered = origin.registered.get(tool) or origin.registered.get(result.name)
            about = (tool, result.arguments, offer.schema if offer else None, registered.version if registered else 0)
            # After an error an app may turn to a stronger model, which is not to blame.
            key = (origin.app, result.id[:64])
            maker = self._makers.get(key) or self._older_makers.get(key) or origin.model
            if is_new:
                found.append(Setback("failed" if result.has_failed else "repeated", maker, *about))
            if result.has_failed and any(is_repeat(item.name, item.verdict.arguments, result) for item in delivered):
                found.append(Setback("repeated", origin.model, *about))
        return found


def _turn_of(record: RequestRecord, calls: list[CallRecord]) -> TurnRecord:
    if len(record.attempts) == 1 and calls and calls[0].end.ending == "delivered" and not calls[0].is_answer:
        return _AT_ONCE
    gone = [end for end in record.ends if end.ending in GONE_OUT]
    result: TurnResult
    if record.lost_as:
        result = "upstream-failed" if record.upstream_failure else "unfinished"
    elif gone:
        result = "answer" if any(call.is_answer and call.end.ending in GONE_OUT for call in calls) else "call"
    elif any(call.is_call and call.end.ending != "left-as-text" for call in calls):
        result = "rejected"
    else:
        is_empty = not any(turn.text.strip() or turn.refusal or turn.has_other_content for turn in record.turns)
        result = "empty" if is_empty else "words"

    stopped_short = any(call.after_a_stop for call in calls)
    # Also where the app's settings have no question asked about it.
    if result == "words" and not stopped_short and record.turns[0].finish == "stop" and record.origin.may_call:
        stopped_short = announces_a_call(record.turns[0].text[-_LAST_WORDS:])
    reprompts = sum(attempt.is_retry for attempt in record.attempts)
    of_retries = [end for end in gone if end.attempts > 1 and end.source != "fallback"]
    recovered = any(end.tries[-1].passes for end in of_retries) and not record.lost_as
    return TurnRecord(result, stopped_short, reprompts, reprompts > 0 and recovered)

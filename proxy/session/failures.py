"""The ways in which an attempt ends with no reply, and what each means."""

from proxy.dialects.base import StreamFailed
from proxy.errors import ProxyError
from proxy.session.attempt import Attempt, NoReply

STREAM_ERROR = "upstream_error"


def cause_of(attempt: Attempt) -> str | None:
    """Upstream's status, or an error's code. None unless upstream let the attempt down."""
    match attempt.failure:
        case ProxyError(code=code):
            return code
        case StreamFailed():
            return STREAM_ERROR
        case NoReply(head=head) if head.status >= 400:
            return str(head.status)
        case NoReply() if attempt.is_retry:
            return "upstream_bad_reply"
    return None


def status_of(failure: NoReply | StreamFailed) -> int:
    """The status that a stream which ends in this failure is counted under."""
    if isinstance(failure, NoReply) and failure.head.status >= 400:
        return failure.head.status
    return 502


def refuses_the_retry(failure: Exception, *, to_retry_model: bool) -> bool:
    """Whether the error is about something that toolmend put into the request, and so no use to the app."""
    if not isinstance(failure, NoReply):
        return False
    if to_retry_model:
        return 400 <= failure.head.status < 500
    return failure.head.status in (400, 413)

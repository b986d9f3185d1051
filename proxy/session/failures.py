"""The ways in which an attempt ends with no reply, and what each means."""

from proxy.dialects.base import StreamFailed
from proxy.dialects.envelope import object_at, text_at
from proxy.errors import ProxyError, bad_upstream_reply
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


def unless_unreadable(failure: NoReply | StreamFailed | ProxyError) -> NoReply | StreamFailed | ProxyError:
    """For an app with a policy. A success that is no reply of this API may hold a call in another's form."""
    if not isinstance(failure, NoReply) or not 200 <= failure.head.status < 300:
        return failure
    cause = text_at(object_at(failure.error(), "error"), "message")
    return bad_upstream_reply(cause or "answered with something that is no reply, and so can't be held to a policy")

"""The turns that a provider keeps, and that a request therefore leaves out. They are fetched once a rule needs them."""

from dataclasses import dataclass

from proxy.dialects import envelope
from proxy.dialects.base import MAX_REPLY_BYTES, Request
from proxy.dialects.neutral import Reply
from proxy.errors import ProxyError
from proxy.repair.history import History
from proxy.session.commands import Fetch, Fetched, Recall, Recalled, Steps, UpstreamLost

MAX_FETCHES = 1000


@dataclass(slots=True)
class StoredHistory:
    first_reply: Reply | None = None
    whole: History | None = None

    def fetch(self, request: Request) -> Steps[History]:
        """Raises ProxyError unless all of it could be had: with a part, a sum would be too small."""
        assert self.first_reply, "rules judge a reply"
        reading = request.read_stored_history(self.first_reply)
        size = 0
        try:
            wanted = next(reading)
            for _ in range(MAX_FETCHES):
                if isinstance(wanted, list):
                    recalled = yield Recall(wanted)
                    assert isinstance(recalled, Recalled)
                    wanted = reading.send(recalled.continuations)
                    continue
                answer = yield Fetch(wanted)
                if isinstance(answer, UpstreamLost):
                    raise _unavailable(answer.error.message)
                assert isinstance(answer, Fetched)
                size += len(answer.body)
                if answer.status != 200:
                    raise _unavailable(f"upstream answered GET {wanted.partition('?')[0]} with {answer.status}")
                if size > MAX_REPLY_BYTES:
                    raise _unavailable(f"it is larger than {MAX_REPLY_BYTES >> 20} MiB")
                wanted = reading.send(envelope.loads(answer.body))
        except StopIteration as done:
            history: History = done.value
            return history
        except (ValueError, RecursionError):
            raise _unavailable("upstream's answer is not in the form of its API") from None
        raise _unavailable(f"it takes more than {MAX_FETCHES} requests")


def _unavailable(cause: str) -> ProxyError:
    message = f"toolmend: a rule needs the stored history, which could not be fetched ({cause}); send it in `input`"
    return ProxyError(424, "history_unavailable", message)

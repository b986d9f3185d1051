"""The turns that a provider keeps, and that a request therefore leaves out. They are fetched once they are needed."""

from contextlib import closing
from typing import Any

from proxy.core.model.history import History
from proxy.core.model.reply import Reply
from proxy.dialects import envelope
from proxy.dialects.base import MAX_REPLY_BYTES, Request
from proxy.errors import ProxyError
from proxy.session.forwarding import read_body
from proxy.session.host import Host

MAX_FETCHES = 1000


async def fetch_history(host: Host, request: Request, first_reply: Reply) -> History | ProxyError:
    """An error unless all of it could be had: with a part, a sum would be too small."""
    reading = request.read_stored_history(first_reply)
    size = 0
    found: Any = None

    def step() -> str | list[str] | History:
        try:
            return reading.send(envelope.loads(found) if isinstance(found, bytes) else found)
        except StopIteration as done:
            history: History = done.value
            return history

    try:
        for _ in range(MAX_FETCHES + 1):
            wanted = await host.aside(step)
            if isinstance(wanted, History):
                return wanted
            if isinstance(wanted, list):
                found = await host.recall(wanted)
                continue
            with closing(await host.get(wanted)) as response:
                found = await read_body(response, MAX_REPLY_BYTES)
            size += len(found)
            if response.status != 200:
                return _unavailable(f"upstream answered GET {wanted.partition('?')[0]} with {response.status}")
            if size > MAX_REPLY_BYTES:
                return _unavailable(f"it is larger than {MAX_REPLY_BYTES >> 20} MiB")
    except ProxyError as error:
        return _unavailable(error.message)
    except (ValueError, RecursionError):
        return _unavailable("upstream's answer is not in the form of its API")
    return _unavailable(f"it takes more than {MAX_FETCHES} requests")


def _unavailable(cause: str) -> ProxyError:
    message = f"toolmend: a rule needs the stored history, which could not be fetched ({cause}); send it in the request"
    return ProxyError(424, "history_unavailable", message)

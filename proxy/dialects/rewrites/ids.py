"""Gives past calls ids that a server takes. Each result keeps its call."""

import hashlib
import re
from collections import Counter, deque

from proxy.dialects.envelope import Json, text_at
from proxy.dialects.rewrites.shape import Shape

ANY = re.compile(r".+", re.S)
PLAIN = re.compile(r"[a-zA-Z0-9_-]{1,40}")
NINE = re.compile(r"[a-zA-Z0-9]{9}")


def fitted(shape: Shape, allowed: re.Pattern[str], body: Json) -> Json:
    """A new id depends only on the history before it, so it is the same on every turn, and prompt caches hold."""
    uses: Counter[str] = Counter()
    waiting: dict[str, deque[str]] = {}
    in_this_step: set[str] = set()

    def on_call(call: Json) -> Json:
        old = text_at(call, shape.call_id)
        new = old
        if uses[old] or not allowed.fullmatch(old):
            # Nine letters and digits is the one form that every provider takes.
            new = hashlib.sha256(ascii((old, uses[old])).encode()).hexdigest()[:9]
        uses[old] += 1
        # Some servers number the calls of each step anew, so the id now means this call.
        if old not in in_this_step:
            in_this_step.add(old)
            waiting[old] = deque()
        waiting[old].append(new)
        return call | {shape.call_id: new}

    def on_result(result: Json) -> Json:
        # A result with no call here may have one that the provider has stored.
        ids = waiting.get(text_at(result, shape.result_id))
        return result | {shape.result_id: ids.popleft()} if ids else result

    def change(entry: Json) -> Json:
        if shape.role_of(entry) in ("user", "tool"):
            in_this_step.clear()
        return shape.with_results(shape.with_calls(entry, on_call), on_result)

    return shape.with_entries(body, change)

"""Ids for calls whose own id a history already holds."""

import re
from collections.abc import Container
from dataclasses import replace
from itertools import count

from proxy.core.model.history import History
from proxy.core.model.reply import Call, ToolResult, new_id

# Kimi reads the tool's name from the id, and counts the calls of a whole conversation.
_KIMI = re.compile(r"((?:functions\.)?[\w.-]+:)(\d{1,9})", re.ASCII)
_PREFIX = re.compile(r"(?:[a-z]{1,12}[_-]){0,2}(?=.)")
_SHORTEST_TAIL = 9
_LONGEST_ID = 40  # OpenAI refuses more


def fresh_id(call: Call, taken: Container[str]) -> str:
    """The call's own id if that is free, or else a free one of the same style."""
    if call.id and call.id not in taken:
        return call.id

    if numbered := _KIMI.fullmatch(call.id):
        candidates = (f"{numbered[1]}{number}" for number in count(int(numbered[2])))
    else:
        found = _PREFIX.match(call.id)
        prefix = found[0] if found else ""
        length = max(_SHORTEST_TAIL, min(len(call.id), _LONGEST_ID) - len(prefix))
        candidates = (prefix + new_id(length) for _ in count())
    return next(candidate for candidate in candidates if candidate not in taken)


def with_own_ids(calls: list[Call]) -> list[Call]:
    """An app tells the results of calls apart by their ids."""
    taken: set[str] = set()
    distinct = []
    for call in calls:
        distinct.append(replace(call, id=fresh_id(call, taken)) if call.id in taken else call)
        taken.add(distinct[-1].id)
    return distinct


def with_fresh_ids(answers: list[ToolResult], history: History) -> list[ToolResult]:
    """Some servers number their calls anew in each reply, and yet refuse a history that holds an id twice."""
    used = {call.id for call in history.calls}
    reserved = used | {answer.call.id for answer in answers}
    renamed = []
    for answer in answers:
        call = answer.call
        if call.id in used:
            call = replace(call, id=fresh_id(call, reserved))
        used.add(call.id)
        reserved.add(call.id)
        renamed.append(replace(answer, call=call))
    return renamed

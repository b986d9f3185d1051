"""What came of a turn, as one short text that an index can hold and a query can search."""

from typing import Any, get_args

from proxy.turns import TurnRecord, TurnResult

RESULTS: tuple[str, ...] = get_args(TurnResult)
FLAGS = ("stopped-short", "reprompted", "recovered")


def turn_mark(turn: TurnRecord) -> str:
    if not (turn.stopped_short or turn.reprompts):
        return turn.result
    are_set = (turn.stopped_short, turn.reprompts, turn.recovered)
    return " ".join([turn.result, *(flag for flag, is_set in zip(FLAGS, are_set, strict=True) if is_set)])


def read_mark(mark: str) -> dict[str, Any]:
    result, *flags = mark.split()
    return {"result": result} | {flag.replace("-", "_"): flag in flags for flag in FLAGS}

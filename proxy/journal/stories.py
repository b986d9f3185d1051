"""Tells what became of a journalled call: each try, what the model was told of it, and what the app got."""

from typing import Any

from proxy.core.decide.decisions import GONE_OUT, Ending

Json = dict[str, Any]

_USUAL_ENDINGS: dict[str, Ending] = {
    "valid": "delivered",
    "repaired": "delivered",
    "reprompted": "delivered",
    "unchecked": "delivered",
    "invalid": "passed-through",
}


def usual_ending(outcome: str, mode: str) -> Ending | None:
    """A row names its ending only if it is another. The first release named none."""
    return _USUAL_ENDINGS.get(outcome) if mode == "enforce" else "observed"


def story_of(call: Json) -> Json:
    ending = call.get("ending") or usual_ending(call["outcome"], call["mode"])
    return {
        "values_kept": bool(call["arguments"]),
        "tries": [_try(call, index) for index in range(_count_of_tries(call))],
        "ending": ending,
        "delivered": _delivered(call, ending) if ending in GONE_OUT else None,
    }


def _count_of_tries(call: Json) -> int:
    if listed := call["arguments"] or call.get("asked"):
        return len(listed)
    last_rejected = max((fault["attempt"] for fault in call["faults"]), default=0)
    return last_rejected + 1 if call["outcome"] == "reprompted" else max(last_rejected, 1)


def _try(call: Json, index: int) -> Json:
    kept = call["arguments"][index] if call["arguments"] else {}
    sent = kept.get("sent_as", kept)
    return {
        "attempt": index + 1,
        "name": sent.get("name"),
        "arguments": sent.get("raw"),
        "repaired": kept.get("final"),
        "shortened": kept.get("shortened", False),
        "faults": [fault for fault in call["faults"] if fault["attempt"] == index + 1],
        "repairs": [repair for repair in call["repairs"] if repair["attempt"] == index + 1],
        "messages": list(map(_message, kept.get("faults", []))),
        "asked": call["asked"][index] if "asked" in call else None,
        "feedback": kept.get("feedback"),
    }


def _message(fault: Json) -> str:
    place = "".join(f"/{step}" for step in fault["path"])
    return f"{place}: {fault['message']}" if place else str(fault["message"])


def _delivered(call: Json, ending: Ending | None) -> Json:
    name = call.get("delivered_as", call["tool"])
    if not call["arguments"]:
        return {"name": name, "arguments": None}
    last = call["arguments"][-1]
    if ending == "observed":
        return {"name": last["name"], "arguments": last["raw"]}
    return {"name": name, "arguments": last["final"] if ending == "delivered" else last.get("passed", last["raw"])}

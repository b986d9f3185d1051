"""Tells what became of a journalled call: each try, what the model was told of it, and what the app got."""

from typing import Any

from proxy.core.decide.decisions import GONE_OUT, Ending
from proxy.journal.entries import OF_A_RESULT, OF_A_TURN
from proxy.journal.vocabulary import ORIGINS, OUTCOMES, RESULTS, TURNS, WOULD_BE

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
    if call["origin"] in (OF_A_TURN, OF_A_RESULT):
        ending = None
    return {
        **_headline(call),
        "values_kept": bool(call["arguments"]),
        "tries": [_try(call, index) for index in range(_count_of_tries(call))],
        "ending": ending,
        "delivered": _delivered(call, ending) if ending in GONE_OUT else None,
    }


def _headline(call: Json) -> Json:
    """`label` and `summary` say whose doing it was, and whether it was done or only would have been."""
    outcome = call["outcome"]
    if call["origin"] == OF_A_TURN:
        label, summary = TURNS[call["turn"]["result"] if call["turn"] else "words"]
        if call["turn"] and call["turn"]["stopped_short"]:
            label, summary = TURNS["stopped-short"]
    elif call["origin"] == OF_A_RESULT:
        label, summary = RESULTS[outcome]
    elif call["origin"] == "fallback":
        label, summary = ORIGINS["fallback"]
    elif call["mode"] == "shadow" and outcome in WOULD_BE:
        label, summary = WOULD_BE[outcome]
    # An earlier release counted such a reply as a call.
    elif call["tool"] == "(unnamed)" and {fault["fault"] for fault in call["faults"]} == {"stalled"}:
        label, summary = TURNS["empty"] if outcome != "reprompted" else OUTCOMES[outcome]
    else:
        label, summary = OUTCOMES[outcome]
    if failure := call["upstream_failure"]:
        what = "the retry" if call["attempts"] > 1 else "the request"
        summary += (
            f" Upstream answered {what} with {failure}."
            if failure.isdigit()
            else f" Upstream failed {what}: {failure}."
        )
    return {"label": label, "summary": summary}


def _count_of_tries(call: Json) -> int:
    if call["origin"] in (OF_A_TURN, OF_A_RESULT) and not call["faults"]:
        return 0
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

"""The names that the journal uses, each with a line of explanation."""

from typing import Any

from proxy.journal.groups import LOST, REJECTED

OUTCOMES = {
    "valid": ("Valid", "The call was right as the model sent it."),
    "repaired": ("Repaired", "It was put right with no second request."),
    "reprompted": ("Re-prompted", "It was right after the model was asked again."),
    "withdrawn": ("Withdrawn", "The model gave it up, for words or for another call."),
    "exhausted": ("Exhausted", "It was still wrong at the cap, or the request failed before it could be delivered."),
    "denied": ("Denied", "It broke a rule or a limit that allows no second try, or its approval was refused."),
    "held": ("Held", "It needed a person's approval, and did not get it while the reply waited."),
    "unchecked": ("Unchecked", "It is to a custom tool, or to one whose schema could not be read in full."),
    "invalid": ("Invalid", "It was wrong where nothing may be asked again: in shadow mode, or when left to an agent."),
}
WOULD_BE = {
    "repaired": ("Would be repaired", "In shadow mode it went out as it was. It would have been repaired."),
    "denied": ("Would be denied", "In shadow mode it went out. It would have been denied."),
    "held": ("Would be held", "In shadow mode it went out. It would have been held for approval."),
}
TURNS = {
    "call": ("With a call", "The app got a call."),
    "answer": ("With an answer", "The app got the structured answer that it asked for."),
    "no-call": (
        "No call",
        "The app got a reply with no call: words, nothing, or only what is left of a rejected call.",
    ),
    "words": ("In words", "The model answered in words, and tried no call."),
    "empty": ("Empty reply", "The reply was empty, with no words and no call."),
    "rejected": ("Calls rejected", "The model tried a call, and none went out."),
    "stopped-short": ("Stopped short", "The model announced a call, and did not make it."),
    "upstream-failed": ("Upstream failed", "The app got upstream's error."),
    "unfinished": ("Unfinished", "The client left, or toolmend could not serve the request."),
    "reprompted": ("Re-prompted", "The model was asked again."),
    "recovered": ("Ended in a call", "After re-prompts the app got a good call of the model's."),
}
RESULTS = {
    "failed": ("Result was an error", "This request brought the result of an earlier call, and that was an error."),
    "repeated": ("Repeated in vain", "The model made the same call again: after an error, or to get the same result."),
}
_GROUPS = {
    "lost": ("Lost", "Withdrawn or exhausted.", LOST),
    "rejected": ("Rejected", "The first attempt did not go out as a good call.", REJECTED),
}
_ENDINGS = {
    "delivered": ("Delivered", "The app got the call."),
    "passed-through": ("Passed through", "The app got it with its faults, as the settings ask."),
    "observed": ("Observed", "The app got it as the model sent it; toolmend only watched."),
    "left-as-text": ("Left as text", "The call stood in the reply's text, and in shadow mode it stayed there."),
    "words": ("Withdrawn in words", "The model answered in words, and the app got those and no call."),
    "change-of-course": ("Change of course", "The model made another call in its place, and the app got that."),
    "sibling": ("Lost with a sibling", "Another call was rejected, denied or held, and the two share one fate."),
    "cap": ("At the cap", "It was still wrong when no more could be asked. The app got a message or an error."),
    "fallback": ("Fallback", "It was still wrong when no more could be asked. The app got the tool's fallback."),
    "denied": ("Denied", "A rule denied it. The app got the reason, or the tool's fallback."),
    "held": ("Held for approval", "The app was told that it awaits approval. After a yes, the same call goes through."),
    "upstream-failed": ("Upstream failed", "Upstream failed before the call could go out, and the app got an error."),
    "client-left": ("Client left", "The client left, or the server stopped, before the call could go out."),
}
ORIGINS = {
    "first-reply": (
        "First reply",
        "The model sent it unprompted. The statistics count these calls, and denied or held ones.",
    ),
    "joined": ("Joined", "A retry added it to the calls that it corrected."),
    "change-of-course": ("Change of course", "A retry sent it in place of a rejected call."),
    "fallback": ("Fallback", "toolmend made this call: it is the policy's fallback, sent in place of a rejected call."),
}
_KINDS = {
    "syntax": "The arguments are not JSON.",
    "type": "A value has the wrong type.",
    "enum": "A value is none of the allowed ones.",
    "name": "The name of a key or of the tool is wrong.",
    "structure": "The values are nested in the wrong way.",
    "missing": "A required field is left out.",
    "extra": "A key is not declared.",
    "range": "A value is too large, small, long or short.",
    "format": "A string has the wrong format or pattern.",
    "rule": "A rule of the tool's policy is broken.",
    "truncated": "The call was cut off.",
    "leaked": "The call was written in the reply's text.",
    "changed": "A retry changed, dropped or added what had no fault.",
    "choice": "The request's own limits rule the call out.",
    "conflict": "The request's schema and the registered one contradict each other, so no call could pass.",
    "stopped-short": "The reply announced or owed a call, and made none.",
    "empty": "The reply was empty, or lacked the call that its finish reason promised.",
}
_REPAIRS = {
    "trailing-comma": "Dropped a comma before a closing bracket.",
    "single-quotes": "Turned single quotes into double quotes.",
    "python-literal": "Read Python's True, False, None or a tuple as JSON.",
    "bare-key": "Put quotes on a key.",
    "full-width": "Read full-width punctuation outside strings as JSON's own.",
    "raw-newline": "Escaped a line break inside a string.",
    "invalid-escape": "Escaped a backslash that began no escape.",
    "code-fence": "Took the JSON out of a Markdown fence.",
    "double-encoding": "Read arguments that were encoded as JSON twice.",
    "repeated-object": "Kept one of two equal objects.",
    "leading-empty-object": "Dropped an empty object before the arguments.",
    "repeated-key": "Kept one of two equal keys with one value.",
    "stray-closer": "Dropped a closing bracket too many.",
    "control-token": "Dropped a control token of the model's.",
    "empty-arguments": "Read no text as no arguments.",
    "think-block": "Dropped the reasoning before an answer.",
    "answer-in-reasoning": "Took the answer from the reasoning, which held nothing else.",
    "quoted-number": "Took the quotes off a number.",
    "quoted-boolean": "Took the quotes off true or false.",
    "quoted-null": "Read the string null as no value, in a field that takes no text.",
    "padded-value": "Dropped the spaces around an allowed value, a number or a boolean.",
    "second-quotes": "Dropped a second pair of quotes around an allowed value, a number or a boolean.",
    "whole-number": "Wrote a whole number with no fraction.",
    "number-to-string": "Put quotes on a number where a string is wanted.",
    "stringified-array": "Read a list that was sent as a string.",
    "stringified-object": "Read an object that was sent as a string.",
    "file-text": "Wrote a JSON file's content as text.",
    "item-to-list": "Put a lone item into a list.",
    "null-omitted": "Left out an optional field that held a forbidden null.",
    "undefined-omitted": "Left out an optional field that held undefined.",
    "default-omitted": "Left out an optional field that held its own default, of the wrong type.",
    "strict-null": "Left out the null that strict mode uses for no value.",
    "enum-case": "Matched an allowed value that differs only in case or separators.",
    "value-alias": "Replaced a value by the one that it is a registered alias of.",
    "key-case": "Matched a field that differs only in case or separators.",
    "key-alias": "Replaced a key by the field that it is a registered alias of.",
    "reserved-word-key": "Added the underscore of a field named for a reserved word.",
    "flattened-path": "Nested keys that were written as paths.",
    "name-case": "Matched a tool whose name differs only in case or separators.",
    "name-prefix": "Dropped a prefix, such as functions., from the tool's name.",
    "name-control-token": "Dropped a control token from the tool's name.",
    "call-in-name": "Read a whole call that the server left in the name.",
    "repeated-id": "Gave a new id to a call whose id was already in use.",
    "wrapper": "Took the arguments out of a lone key around them.",
    "wrapped-field": "Took a value out of an object that only repeated its field's name.",
    "wrapped-list": "Took a list out of the key item around it.",
    "described-value": "Took a value out of a copy of its schema.",
    "custom-call": "Turned a function call into the custom call that its tool takes.",
    "custom-input": "Took a custom tool's input out of the JSON around it.",
    "default": "Filled in a declared default.",
    "default-expr": "Filled in the result of the policy's default_expr.",
    "repeated-call": "Merged copies of one call.",
    "unknown-key-dropped": "Dropped an undeclared key, as unknown_keys asks.",
    "leaked-call": "Made a call of one that was written as text.",
}
_HEALINGS = {
    "past-arguments": "Made the arguments of an earlier call readable.",
    "late-result": "Moved a tool result up to its call.",
    "orphan-result": "Mended a tool result that answers no call.",
    "missing-result": "Gave a result to an earlier call that had none.",
    "turn-after-result": "Put a turn between a tool result and the user's next message.",
    "missing-reasoning": "Added the reasoning field that the provider wants back.",
    "missing-thinking": "Added the thinking block that the provider wants back.",
    "custom-history": "Wrote earlier custom calls as function calls.",
    "schema-pattern": "Moved a pattern that the provider refuses into the description.",
    "schema-bound": "Left out a bound that is too large for the provider.",
    "schema-items": "Said what a list holds, where the schema did not.",
    "schema-root": "Rewrote the root of a schema as a plain object.",
    "flat-namespace": "Offered a namespace's tools as plain tools.",
    "custom-tool": "Offered a custom tool as a function of one string.",
    "tool-name": "Offered a tool under a name that the provider takes.",
    "empty-tools": "Left out an empty list of tools.",
    "named-choice": "Offered only the chosen tools, in place of naming them.",
    "forced-choice": "Left it to the check that a call is made.",
    "answer-format": "Asked for any JSON object, and put the answer's schema into the system text.",
    "answer-in-words": "Asked for the answer's format in the system text alone.",
    "half-character": "Replaced half of a character that was cut in two.",
    "missing-type": "Said what type an earlier call or message has.",
    "result-text": "Wrote a tool result that was JSON as text.",
    "result-image": "Moved an image or a file from a tool result to a turn after it.",
    "past-id": "Gave an earlier call an id that the provider takes.",
    "past-name": "Gave an earlier call a name that the provider takes.",
    "past-reasoning": "Left out earlier reasoning that the provider does not take.",
    "missing-signature": "Gave an earlier call Gemini's stand-in for a signature.",
    "empty-content": "Filled or left out something empty in the history.",
    "developer-role": "Made a system message of a developer's.",
    "second-system": "Joined all system text at the start.",
    "system-role": "Put the system text into the user's first turn.",
    "alternate-roles": "Made the user and the model take turns.",
    "schema-ref": "Wrote out what a schema refers to.",
    "schema-boolean": "Spelt out a schema that was only true or false.",
    "schema-required": "Listed the required fields as the provider expects them.",
    "schema-enum": "Moved options that are not strings into the description.",
    "schema-type": "Gave a type to a schema that had none.",
    "schema-properties": "Gave an empty list of fields to an object that had none.",
}


def vocabulary() -> dict[str, list[dict[str, Any]]]:
    return {
        "outcomes": _labelled(OUTCOMES),
        "groups": [_term(name, label, line) | {"outcomes": of} for name, (label, line, of) in _GROUPS.items()],
        "would_be": _labelled(WOULD_BE),
        "turns": _labelled(TURNS),
        "results": _labelled(RESULTS),
        "endings": _labelled(_ENDINGS),
        "origins": _labelled(ORIGINS),
        "kinds": _named(_KINDS),
        "repairs": _named(_REPAIRS),
        "healings": _named(_HEALINGS),
    }


def _labelled(terms: dict[str, tuple[str, str]]) -> list[dict[str, Any]]:
    return [_term(name, label, line) for name, (label, line) in terms.items()]


def _named(terms: dict[str, str]) -> list[dict[str, Any]]:
    """These go by their names everywhere: in the reply, the log and the metrics."""
    return [_term(name, name, line) for name, line in terms.items()]


def _term(name: str, label: str, explanation: str) -> dict[str, Any]:
    return {"name": name, "label": label, "explanation": explanation}

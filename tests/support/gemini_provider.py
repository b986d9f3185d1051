"""`generateContent`, as Gemini 3 speaks it."""

import base64
import json
from itertools import groupby, pairwise
from uuid import uuid4

from tests.support.chat_provider import require_sound_call
from tests.support.script import END_OF_TEXT, INSIDE_CALL, as_value, pieces, require

SIGNATURE = base64.b64encode(b"\xfb\xef\xbe\xff\xff\xffsigned").decode()
UNSIGNED = "skip_thought_signature_validator"
_FIELDS = {"contents", "tools", "toolConfig", "generationConfig", "systemInstruction", "safetySettings"}


def response(parts, finish=None, tokens=(100, 10), **candidate):
    candidate |= {"content": {"role": "model", "parts": parts}} if parts else {}
    candidate |= {"finishReason": finish} if finish else {}
    usage = {"promptTokenCount": tokens[0], "candidatesTokenCount": tokens[1], "totalTokenCount": sum(tokens)}
    return {"candidates": [{"index": 0} | candidate], "usageMetadata": usage, "modelVersion": "m", "responseId": "r1"}


def call_parts(calls):
    parts = [
        {"functionCall": {"id": call.id or uuid4().hex[:8], "name": call.name, "args": as_value(call.arguments)}}
        | call.extra
        for call in calls
    ]
    return [part | {"thoughtSignature": SIGNATURE} for part in parts[:1]] + parts[1:]


def _bytes_of(signature):
    return base64.urlsafe_b64decode(signature)


class Gemini:
    def validate(self, request):
        require(request.keys() <= _FIELDS | {"cachedContent", "continuationToken"}, "unknown field")
        require(all(content["parts"] for content in request["contents"]), "a content has no parts")
        runs = groupby(request["contents"], lambda content: content["role"])
        steps = [[part for content in run for part in content["parts"]] for _, run in runs]
        for step, following in pairwise([[], *steps, []]):
            signed = [part for part in step if "functionCall" in part]
            calls = [part["functionCall"] for part in signed]
            results = [part["functionResponse"] for part in following if "functionResponse" in part]
            named = [[(each["name"], each.get("id")) for each in side] for side in (calls, results)]
            require(named[0] == named[1], "each call needs one result, with its name and id")
            require(all(isinstance(result["response"], dict) for result in results), "a response must be an object")
            for call in calls:
                require_sound_call(call["name"], json.dumps(call["args"]))
            for part in signed[:1]:
                require("thoughtSignature" in part, "Function call is missing a thought_signature")
                require(_bytes_of(part["thoughtSignature"]) in map(_bytes_of, (SIGNATURE, UNSIGNED)), "bad signature")

    def _before_the_text(self, says):
        parts = [{"text": says.thinking, "thought": True}] if says.thinking else []
        if says.hosted:
            parts.append({"executableCode": {"language": "PYTHON", "code": "print(1)"}})
            parts.append({"codeExecutionResult": {"outcome": "OUTCOME_OK", "output": "1"}})
        return parts

    def whole(self, says, request):
        parts = self._before_the_text(says) + [{"text": says.text}] * bool(says.text) + call_parts(says.calls)
        return response(parts, "MAX_TOKENS" if says.cut else "STOP", says.tokens)

    def events(self, says, request):
        so_far = (says.tokens[0], 1)
        yield from (response([part], tokens=so_far) for part in self._before_the_text(says))
        yield from (response([{"text": piece}], tokens=so_far) for piece in pieces(says.text))
        yield from [END_OF_TEXT] * bool(says.text)
        for part in call_parts(says.calls):
            yield response([part], tokens=so_far)
            yield INSIDE_CALL
        yield response([{"text": ""}], "MAX_TOKENS" if says.cut else "STOP", says.tokens)

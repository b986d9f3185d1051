"""The quick test of a valid call may say yes only where the long way finds nothing at all."""

import json
import random

from proxy.core.check.arguments import check, is_plainly_valid
from proxy.core.model.contract import ToolSpec
from proxy.core.model.findings import Verdict

KEYS = ["a", "b", "content", "path", "arguments"]
TEXTS = [
    "",
    "x",
    "low",
    "LOW",
    "null",
    "3",
    "a.json",
    "\u00e9\U0001f600",
    "\tan \text{a}",
    "\ud800",
    "1</a><b>2",
    '<|"|>x',
]
SCALARS = [None, True, False, 0, 1, 3, -1, 7, 10**20, 2.5, 3.0, 10.0, *TEXTS]
TYPES = ["string", "integer", "number", "boolean", "null", "object", "array", ["string", "null"], "str", "float", 3]
KEYWORDS = {
    "enum": [["low", "x"], ["low", 1, None], [], "low", [[1]]],
    "minimum": [1, 2.5, "1", True, None],
    "maximum": [3, 2.5, "3", []],
    "minLength": [1, 2, 1.0, "2", -1],
    "maxLength": [1, 2, None],
    "required": [["a"], ["a", "b"], True, [["a"]], "a"],
    "additionalProperties": [False, True, {"type": "string"}],
    "default": [None, "low", 1],
    "nullable": [True],
    "exclusiveMinimum": [True, 1],
}


def schema_and_value(chance, depth=0):
    """The value mostly fits."""
    kind = chance.choice(TYPES) if depth else "object"
    schema, value = {"type": kind}, chance.choice(TEXTS if kind == "string" else SCALARS)
    if kind == "object" and depth < 3:
        fields = {key: schema_and_value(chance, depth + 1) for key in chance.sample(KEYS, chance.randint(0, 2))}
        schema["properties"] = {key: field for key, (field, _) in fields.items()}
        value = {key: item for key, (_, item) in fields.items() if chance.random() < 0.9}
        value |= {chance.choice(KEYS): chance.choice(SCALARS)} if chance.random() < 0.1 else {}
    elif kind == "array" and depth < 3:
        schema["items"], item = schema_and_value(chance, depth + 1)
        value = [item] * chance.randint(0, 2)
    for keyword in chance.sample(list(KEYWORDS), chance.randint(0, 2)):
        schema[keyword] = chance.choice(KEYWORDS[keyword])
    if depth and chance.random() < 0.2:
        schema = {"anyOf": [schema, {"type": "null"}]}
    return schema, value


def test_what_is_plainly_valid_is_valid_the_long_way(generated):
    taken = 0
    for seed in range(generated * 3):
        schema, value = schema_and_value(random.Random(seed))
        text = json.dumps(value)
        if is_plainly_valid(text, ToolSpec("f", json.dumps(schema).encode())):
            taken += 1
            # A keyword that asks for nothing, and that the quick test does not know.
            the_long_way = ToolSpec("f", json.dumps(schema | {"minProperties": 0}).encode())
            assert check(text, the_long_way) == Verdict(text), (schema, text)
    assert generated / 10 < taken < generated * 2


def test_the_fields_of_a_usual_pydantic_model_are_plain():
    note = {"anyOf": [{"type": "string", "maxLength": 9}, {"type": "null"}], "default": None, "title": "Note"}
    fields = {"note": note, "amount": {"type": "number", "minimum": 0.5}}
    spec = ToolSpec("f", json.dumps({"type": "object", "properties": fields}).encode())
    sent = ['{"note": null, "amount": 0.5}', '{"note": "Thanks"}', '{"note": "Many thanks"}', '{"amount": 0.49}']
    assert [is_plainly_valid(text, spec) for text in sent] == [True, True, False, False]

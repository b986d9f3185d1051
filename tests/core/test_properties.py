"""What holds for every schema and every call."""

import json

from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from tests.support.checking import verdict_on
from tests.support.leaks import BARE_SAMPLES, BEAM, MARKUP_SAMPLES, MUSE, assert_streams_agree

KEYS = ("city", "userId", "max_items", "note", "tags")
OPTIONS = ("in_progress", "done", "on_hold")
TRICKY = st.text(st.sampled_from([*"ab1 ,:{}[]\"'\\/*#\n", "中", "\u2028"]), max_size=8)
SCALARS = st.sampled_from([{"type": t} for t in ("string", "integer", "number", "boolean")] + [{"enum": list(OPTIONS)}])
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-9, 9) | st.floats(-9, 9) | TRICKY | st.sampled_from(["3", "true", "Done"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from([*KEYS, "user_id"]), inner, max_size=3),
    max_leaves=6,
)


@st.composite
def objects(draw, fields):
    properties = draw(st.dictionaries(st.sampled_from(KEYS), fields, min_size=1, max_size=3))
    required = [key for key in properties if draw(st.booleans())]
    return {
        "type": "object",
        "properties": properties,
        "required": required,
        "additionalProperties": draw(st.booleans()),
    }


def lists(items):
    return items.map(lambda item: {"type": "array", "items": item})


def unions(branches):
    return st.lists(branches, min_size=2, max_size=2).map(lambda both: {"anyOf": both})


PLAIN_SCHEMAS = objects(st.recursive(SCALARS, lambda inner: objects(inner) | lists(inner), max_leaves=4))
SCHEMAS = objects(st.recursive(SCALARS, lambda inner: objects(inner) | lists(inner) | unions(inner), max_leaves=4))


def values(schema):
    if "anyOf" in schema:
        return st.one_of(*map(values, schema["anyOf"]))
    if "enum" in schema:
        return st.sampled_from(OPTIONS)
    if schema["type"] == "array":
        return st.lists(values(schema["items"]), max_size=2)
    if schema["type"] == "object":
        fields = {key: values(field) for key, field in schema["properties"].items()}
        return st.fixed_dictionaries({key: fields.pop(key) for key in schema["required"]}, optional=fields)
    numbers = st.floats(-1e30, 1e30).filter(lambda number: not number or abs(number) > 1e-30)
    return {"string": TRICKY, "integer": st.integers(), "number": numbers, "boolean": st.booleans()}[schema["type"]]


def calls(schemas):
    return schemas.flatmap(lambda schema: st.tuples(st.just(schema), values(schema)))


def mangled_value(value, schema, chance):
    """The value with faults that have one reading, at any depth."""
    slips = chance.random() < 0.4
    if "enum" in schema:
        return value.replace("_", " ").title() if slips else value
    if schema["type"] == "object":
        fields = schema["properties"]
        slipped = {
            k.upper() if chance.random() < 0.3 else k: mangled_value(v, fields[k], chance) for k, v in value.items()
        }
        return slipped | {key: None for key in fields if key not in value and slips}
    if schema["type"] == "array":
        if slips and len(value) == 1 and schema["items"].get("type") in ("integer", "boolean"):
            return value[0]
        return json.dumps(value) if slips else [mangled_value(item, schema["items"], chance) for item in value]
    return json.dumps(value) if slips and schema["type"] != "string" else value


SPELLINGS = [
    json.dumps,
    lambda value: json.dumps(json.dumps(value)),
    lambda value: json.dumps(value)[:-1] + ",}" if value else "{}",
    lambda value: f"```json\n{json.dumps(value)}\n```",
    lambda value: json.dumps(value) * 2,
    lambda value: "{}" + json.dumps(value),
    lambda value: json.dumps(value) + "}<|call|>",
    lambda value: repr(value) if "\\'" not in repr(value) else json.dumps(value),
]


@given(calls(SCHEMAS), st.sampled_from([None, 0, 2]), st.booleans())
def test_a_valid_call_is_returned_byte_for_byte(case, indent, ascii_only):
    schema, value = case
    text = json.dumps(value, indent=indent, ensure_ascii=ascii_only)
    verdict = verdict_on(text, schema)
    assert (verdict.outcome, verdict.arguments) == ("valid", text)


@given(calls(SCHEMAS), st.dictionaries(st.sampled_from(KEYS), JSON, max_size=1), st.sampled_from(SPELLINGS))
def test_whatever_is_delivered_is_valid_and_needs_no_second_repair(case, noise, spell):
    schema, value = case
    verdict = verdict_on(spell(value | noise), schema)
    if not verdict.faults:
        Draft202012Validator(schema).validate(json.loads(verdict.arguments))
        again = verdict_on(verdict.arguments, schema)
        assert (again.outcome, again.arguments) == ("valid", verdict.arguments)


@given(calls(PLAIN_SCHEMAS), st.dictionaries(st.sampled_from([*KEYS, "user_id"]), JSON, max_size=1))
def test_the_quick_test_of_a_plain_call_changes_no_verdict(case, noise):
    schema, value = case
    assert verdict_on(value | noise, schema) == verdict_on(value | noise, schema | {"minProperties": 0})


@given(calls(SCHEMAS), st.sampled_from([json.dumps, repr, SPELLINGS[1]]))
def test_no_proper_prefix_of_a_call_is_delivered(case, spell):
    schema, value = case
    text = spell(value)
    assert all(verdict_on(text[:cut], schema).faults for cut in range(bool(not schema["required"]), len(text)))


@given(calls(PLAIN_SCHEMAS), st.randoms(use_true_random=False), st.sampled_from(SPELLINGS))
def test_a_mangled_call_is_repaired_to_what_it_was(case, chance, spell):
    schema, value = case
    verdict = verdict_on(spell(mangled_value(value, schema, chance)), schema)
    assert not verdict.faults
    assert json.loads(verdict.arguments) == value


@given(SCHEMAS | JSON, st.binary(max_size=40).map(lambda data: data.decode(errors="surrogateescape")) | TRICKY)
def test_any_bytes_and_any_schema_give_a_verdict(schema, text):
    assert verdict_on(text, schema).outcome in ("valid", "repaired", "unchecked", "invalid")


AROUND = ["<think>", "</think>", "```", "~~~", "`", "\n", "\n\n", " ", "\n    ", "> ", "Sure.", "<", "</parameter>"]
AROUND += ["<get_time>", "<zone>a</zone>", "</get_time>", "<summary>", "to=self<|message|>", "to=user<|message|>"]
AROUND += ["<|eom|>", "<|start|>assistant ", MUSE, BEAM, 'print(default_api.get_time(zone="a"))']
FRAGMENTS = st.sampled_from([*MARKUP_SAMPLES.values(), *BARE_SAMPLES.values()]) | st.sampled_from(AROUND)


@given(st.lists(FRAGMENTS | FRAGMENTS.flatmap(lambda f: st.integers(0, len(f)).map(lambda n: f[:n])), max_size=7))
def test_a_stream_never_releases_text_that_the_whole_reply_loses(fragments):
    assert_streams_agree("".join(fragments), fragments)

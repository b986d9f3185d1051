"""A call for each repair: its name, the schema of `v`, the arguments, and the `v` that the app gets."""

from tests.support.readings import FLAG, NUMBER, TEXT, TEXTS, WHOLE, list_of

ANY = {}
WHOLES = list_of(WHOLE)
STATE = {"enum": ["in_progress", "done"]}
POINT = {"type": "object", "properties": {"x": WHOLE, "userId": TEXT}, "required": ["x"]}

REPAIRED = [
    ("trailing-comma", ANY, '{"v": [1, "a,]",],}', '[1, "a,]"]'),
    ("single-quotes", ANY, "{'v': 'say \"hi\"'}", '"say \\"hi\\""'),
    ("python-literal", ANY, '{"v": [True, None, "True", (1, 2)]}', '[true, null, "True", [1, 2]]'),
    ("bare-key", ANY, '{v: "a: b"}', '"a: b"'),
    ("full-width", ANY, "{“v”：[1，“甲，乙”]}", '[1, "甲，乙"]'),
    ("raw-newline", ANY, '{"v": "a\nb"}', '"a\\nb"'),
    ("invalid-escape", ANY, r'{"v": "\d+\.txt"}', r'"\\d+\\.txt"'),
    ("code-fence", ANY, '```json\n{"v": "```"}\n```', '"```"'),
    ("double-encoding", ANY, r'"{\"v\": 1.10}"', "1.10"),
    ("repeated-object", ANY, '{"v": 1}{"v": 1}', "1"),
    ("leading-empty-object", ANY, '{}{"v": 1}', "1"),
    ("stray-closer", ANY, '{"v": 1}}]', "1"),
    ("control-token", ANY, '{"v": "<|call|>"}<|call|>', '"<|call|>"'),
    ("repeated-key", ANY, '{"v": 1, "v": 1}', "1"),
    ("quoted-number", WHOLE, '{"v": "-12345678901234567890"}', "-12345678901234567890"),
    ("quoted-number", NUMBER, '{"v": "1.10"}', "1.10"),
    ("quoted-boolean", FLAG, '{"v": "False"}', "false"),
    ("number-to-string", TEXT, '{"v": 1.10}', '"1.10"'),
    ("stringified-array", WHOLES, '{"v": "[1, 2]"}', "[1, 2]"),
    ("stringified-object", POINT, r'{"v": "{\"x\": 1}"}', '{"x": 1}'),
    ("item-to-list", TEXTS, '{"v": "red"}', '["red"]'),
    ("null-omitted", POINT, '{"v": {"x": 1, "userId": null}}', '{"x": 1}'),
    ("undefined-omitted", POINT, '{"v": {"x": 1, "userId": undefined}}', '{"x": 1}'),
    ("quoted-null", POINT | {"required": []}, '{"v": {"x": "null"}}', "{}"),
    ("padded-value", STATE, '{"v": "done "}', '"done"'),
    ("second-quotes", STATE, '{"v": "\'done\'"}', '"done"'),
    ("flattened-path", WHOLES, '{"v[0]": 1}', "[1]"),
    ("wrapped-field", WHOLE, '{"v": {"v": 1}}', "1"),
    ("wrapped-list", WHOLES, '{"v": {"item": [1, 2]}}', "[1, 2]"),
    ("enum-case", STATE, '{"v": "In Progress"}', '"in_progress"'),
    ("key-case", POINT, '{"v": {"x": 1, "user_id": "a"}}', '{"x": 1, "userId": "a"}'),
    (
        "reserved-word-key",
        {"properties": {"from_": TEXT}, "required": ["from_"]},
        '{"v": {"from": "a"}}',
        '{"from_": "a"}',
    ),
    ("wrapper", WHOLE, '{"arguments": {"v": 1}}', "1"),
    ("described-value", WHOLE, '{"v": {"description": "5", "type": "integer"}}', "5"),
    ("described-value", TEXT, '{"v": {"type": "string", "value": "a"}}', '"a"'),
    ("default", WHOLE | {"default": 5}, "{}", "5"),
]

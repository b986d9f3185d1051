"""Makes a schema and the arguments that a model meant, and then writes them down as badly as models do."""

import json
from random import Random
from typing import NamedTuple

PIECES = [
    *("a", "Top", "rm -rf /srv/", "12", "true", "x.py", " ", " ", "\n", "\t", '"', '"', '"', "'", "\\", "\\n", "C:\\d"),
    *("#", " # ", "#top", "//", " // ", "/*", "*/", "...", ",", ", ", ": ", "{", "}", "[", "]", "```", "<|call|>"),
    *('<a href="#top">', '<img src="//cdn/x">', "<body>x</body>", "<invoke><parameter=tags>a</parameter></invoke>"),
    *("北京", "أحمد", "ß", "😀", "\u2028"),
]
WORDS = ("red", "São Paulo", "北京", "أحمد", "Արամ", "አበበ", "a.txt", "42")
SEPARATORS = (",", ", ", "; ", "|", "\n", "، ", "؛", "、", "，", "・", "՝ ", "፣ ", " and ", " & ", "\u3000")
KEYS = ("body", "tags", "user_id", "maxItems", "state", "城市")
OPTIONS = (["in_progress", "on_hold", "done"], ["USD", "EUR"], ["GET", "POST"])
# Each has a value that is not on offer, and differs from one that is only in case.
UNITS = {
    "1M": ["1m", "1h", "1d"],
    "mW": ["kW", "MW"],
    "Mb": ["kB", "MB", "GB"],
    "mPa": ["MPa", "bar"],
    "Mm": ["mm", "cm"],
    "-R": ["-r", "-f"],
}
ELISIONS = ("/* same as before */", "/* and the other 48 */", "// ...\n", "/* wie zuvor */", "# 同上\n", "// и т. д.\n")
SWALLOWED = (
    '</{own}>\n<parameter name="{key}">{value}',
    "\n</parameter>\n<parameter={key}>\n{value}",
    "\n<parameter={key}>\n{value}",
    "</arg_value><arg_key>{key}</arg_key><arg_value>{value}",
)
FRAMES = (
    lambda text: f"```json\n{text}\n```",
    lambda text: text + "}",
    lambda text: text + "<|call|>",
    lambda text: "{}" + text,
    lambda text: text + text,
    json.dumps,
)


class Case(NamedTuple):
    schema: dict
    meant: dict
    sent: str
    lossy: list[str]
    """The kinds of damage done that leave no sure way back."""


def case_for(seed):
    chance = Random(seed)
    schema, meant = Intent(chance).object(depth=0)
    writer = Writer(chance)
    sent = writer.call(meant, schema)
    return Case(schema, meant, sent, writer.lossy)


class Intent:
    """Each method gives a schema and a value for it."""

    def __init__(self, chance):
        self.chance = chance

    def any(self, depth):
        kinds = [self.text, self.text, self.whole, self.number, self.flag, self.option, self.unit, self.words]
        if depth < 2:
            kinds += [self.list, self.object]
        return self.chance.choice(kinds)(depth)

    def text(self, _):
        return {"type": "string"}, "".join(self.chance.choices(PIECES, k=self.chance.randint(0, 5)))

    def whole(self, _):
        return {"type": "integer"}, self.chance.randint(-99, 999) * self.chance.choice((1, 1, 250, 1000))

    def number(self, _):
        return {"type": "number"}, self.chance.randint(-9999, 9999) / self.chance.choice((1, 10, 100, 1000))

    def flag(self, _):
        return {"type": "boolean"}, self.chance.random() < 0.5

    def option(self, _):
        options = self.chance.choice(OPTIONS)
        return {"type": "string", "enum": options}, self.chance.choice(options)

    def unit(self, _):
        other, options = self.chance.choice(list(UNITS.items()))
        return {"enum": options}, self.chance.choice([other, *options, *options])

    def words(self, _):
        return {"type": "array", "items": {"type": "string"}}, self.chance.sample(WORDS, self.chance.randint(0, 3))

    def list(self, depth):
        make = self.chance.choice((self.text, self.whole))
        items = [make(depth) for _ in range(self.chance.randint(1, 4))]
        return {"type": "array", "items": items[0][0]}, [value for _, value in items]

    def object(self, depth):
        fields = {key: self.any(depth + 1) for key in self.chance.sample(KEYS, self.chance.randint(1, 4))}
        value = {key: item for key, (_, item) in fields.items() if self.chance.random() < 0.85}
        schema = {
            "type": "object",
            "properties": {key: field for key, (field, _) in fields.items()},
            "required": [key for key in value if self.chance.random() < 0.3],
            "additionalProperties": self.chance.choice((True, False, {"type": "string"})),
        }
        if isinstance(schema["additionalProperties"], dict) and self.chance.random() < 0.5:
            value[self.chance.choice(list(fields)).upper().replace("城市", "城 市")] = "an entry of the map"
        return schema, value


class Writer:
    def __init__(self, chance):
        self.chance = chance
        self.lossy = []
        self.space = chance.choice(("", "\n"))
        self.loss_rate = chance.choice((0, 0.1, 0.3))

    def slips(self):
        return self.chance.random() < 0.12

    def loses(self, kind):
        if self.chance.random() >= self.loss_rate:
            return False
        self.lossy.append(kind)
        return True

    def call(self, meant, schema):
        text = self.object(self.run_together(meant), schema, absent=schema["properties"].keys() - meant.keys())
        if self.chance.random() < 0.3 and self.loses("cut"):
            return text[: self.chance.randrange(1, len(text))]
        # Under an open schema that requires nothing, a wrapped call is a valid one, and stays as it is.
        if (schema["required"] or not schema["additionalProperties"]) and self.slips():
            text = f'{{"arguments": {text}}}'
        return self.chance.choice(FRAMES)(text) if self.slips() else text

    def run_together(self, meant):
        """As a server does that misses the end of a field in a call's markup."""
        if len(meant) < 2:
            return meant
        own, key = list(meant)[:2]
        is_text = isinstance(meant[own], str) and not set(meant[own]) & set("<\"'\\")
        if not is_text or key not in KEYS or not self.loses("swallowed field"):
            return meant
        markup = self.chance.choice(SWALLOWED).format(own=own, key=key, value=json.dumps(meant[key]))
        return {name: item for name, item in meant.items() if name != key} | {own: meant[own] + markup}

    def value(self, value, schema):
        if isinstance(value, dict):
            return self.maybe_as_text(self.object(value, schema, schema["properties"].keys() - value.keys()))
        if isinstance(value, list):
            return self.list(value, schema["items"])
        if isinstance(value, str):
            is_word = schema.get("enum") in OPTIONS
            return self.string(value.replace("_", " ").title() if is_word and self.slips() else value)
        if isinstance(value, bool):
            return self.maybe_as_text(str(value) if self.slips() else json.dumps(value))
        if value == int(value) and abs(value) >= 1000 and self.loses("thousands"):
            return json.dumps(f"{int(value):,}".replace(",", self.chance.choice(".., '")))
        return self.maybe_as_text(json.dumps(value))

    def maybe_as_text(self, text):
        return json.dumps(text) if self.slips() else text

    def string(self, text):
        written = json.dumps(text, ensure_ascii=self.slips())
        # One such string in a call: with two, the stray quotes may pair up into other strings, as valid as any.
        if '"' in text and "inner quotes" not in self.lossy and self.loses("inner quotes"):
            return '"' + "".join(c if c == '"' else json.dumps(c, ensure_ascii=False)[1:-1] for c in text) + '"'
        if "\\" in text and "\\n" not in text and "\\d" in text and self.loses("backslashes"):
            return written.replace("\\\\d", "\\d")
        if self.slips() and not set(text) & set("'\\"):
            return f"'{text}'"
        return written

    def list(self, items, schema):
        are_words = bool(items) and all(item in WORDS for item in items)
        if are_words and len(items) > 1 and self.loses("joined list"):
            return json.dumps(self.chance.choice(SEPARATORS).join(items))
        if are_words and self.loses("hashtags"):
            return "[" + self.space + f",{self.space}".join(f"#{item}" for item in items) + self.space + "]"
        if are_words and len(items) == 1 and self.slips():
            return self.string(items[0])
        entries = [self.value(item, schema) for item in items]
        if entries and self.loses("elision"):
            at = self.chance.randrange(len(entries))
            before, after = "".join(f"{entry}, " for entry in entries[:at]), ", ".join(entries[at + 1 :])
            return f"[{before}{self.chance.choice(ELISIONS)} {after}]"
        return self.maybe_as_text(self.enclosed("[", entries, "]"))

    def object(self, value, schema, absent):
        fields = schema["properties"]
        entries = [self.field(key, item, schema) for key, item in value.items()]
        entries += [f'"{key}": null' for key in fields if key in absent and self.slips()]
        if value and self.loses("elision"):
            kept = "".join(f"{entry}," for entry in entries[: self.chance.randrange(len(value))])
            return f"{{{self.space}{kept}{self.space}{self.chance.choice(ELISIONS)}{self.space}}}"
        return self.enclosed("{", entries, "}")

    def field(self, key, item, schema):
        is_map = isinstance(schema["additionalProperties"], dict)
        written = self.value(item, schema["properties"].get(key, {}))
        if self.chance.random() < 0.3 and self.loses("comment"):
            written += self.chance.choice((" /* a note */", " // a note\n", " # a note\n"))
        if not is_map and self.slips():
            key = key.upper()
        return f"{key if self.slips() else json.dumps(key)}: {written}"

    def enclosed(self, opener, entries, closer):
        comma = "," if entries and self.slips() else ""
        return opener + self.space + f", {self.space}".join(entries) + comma + self.space + closer

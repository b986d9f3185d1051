"""Reads the JSON that models write, in one pass, and tells "cut off" from "sloppy".

It accepts a deviation only where that has one reading, and names each one that it accepted.
"""

import json
import math
import re
from collections.abc import Iterator
from decimal import InvalidOperation
from typing import Any, NoReturn

import msgspec

from proxy.core.model.excerpts import CONTROL_TOKEN
from tool_registry.budget import tick
from tool_registry.values import UNDEFINED, Number, identity

MAX_DEPTH = 100
MAX_NUMBER_LENGTH = 400

NUMBER = re.compile(r"-?(?:0|[1-9][0-9]*+)(?:\.[0-9]++)?(?:[eE][-+]?[0-9]++)?")
_BEGUN_NUMBER = re.compile(r"-?(?:[0-9]++(?:\.[0-9]*+)?(?:[eE][-+]?[0-9]*+)?)?\Z")
_DOTTED_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}")
_SPACE = re.compile(r"[ \t\r\n]*+")
_WORD = re.compile(r"[\w$][\w$-]*+")
_WORDS = {"true": True, "false": False, "null": None, "undefined": UNDEFINED}
_PYTHON_WORDS = {"True": True, "False": False, "None": None}
_PLAIN_STRING = re.compile(r'"[^"\\\x00-\x1f]++"')
_STRING_BODY = {
    '"': re.compile(r'(?:[^"\\]++|\\.)*+', re.S),
    "'": re.compile(r"(?:[^'\\]++|\\.)*+", re.S),
    '"""': re.compile(r'(?:[^"\\]++|\\.|"(?!""))*+', re.S),
    "'''": re.compile(r"(?:[^'\\]++|\\.|'(?!''))*+", re.S),
}
# What a Chinese keyboard gives. Outside a string, each can only stand for JSON's own mark.
_FULL_WIDTH = {"，": ",", "：": ":", "｛": "{", "｝": "}", "［": "[", "］": "]", "“": '"', "＂": '"', "\u3000": " "}
_NOT_PLAIN = frozenset((*" \t\r\n/#", *_FULL_WIDTH))
_WIDE_CLOSERS = {"“": "”", "＂": "＂"}
# Any other quote in such a string may be text, or may be where the string was meant to end.
_WIDE_STRING_BODY = re.compile(r'(?:[^"“”＂\\]++|\\[^“”＂]|\\\Z)*+')
_ONLY_PAIRED_QUOTES = re.compile(r"[^“”＂]*+(?:“[^“”＂]*+”[^“”＂]*+)*+")
_QUOTE_REPAIRS = {"'": "single-quotes", '"""': "python-literal", "'''": "python-literal"}
# `\users` is a path, but `\u5京` is an escape gone wrong.
_ESCAPE = re.compile(r"(?:\\u[0-9a-fA-F]{4})++|\\(?:x[0-9a-fA-F]{2}|U[0-9a-fA-F]{8}|u[^g-zG-Z]|e\[|.)", re.S)
_ESCAPED = {"\\": "\\", "/": "/", "b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t"}
_RAW_CONTROL = re.compile(r"[\x00-\x1f]")
_CLOSER = re.compile(r"[}\])]")
_COMMENT = re.compile(r"(?://|#)[^\n\r]*+|/\*.*?\*/", re.S)
_OPENING_FENCE = re.compile(r"```[a-zA-Z0-9]*+")
_STRICT_OBJECT = msgspec.json.Decoder(dict[str, msgspec.Raw])


class Unreadable(Exception):
    """`code` names the wording of the fault."""

    def __init__(self, code: str, at: int = 0) -> None:
        self.code = code
        self.at = at


class Cut(Unreadable):
    """The text ended where more had to follow."""

    def __init__(self, at: int = 0) -> None:
        super().__init__("cut-off", at)


def read_number(text: str) -> int | Number:
    """Raises Unreadable for a number that the app's parser would refuse, or read as infinity."""
    if len(text) < 16 and text.isdigit():
        return int(text)
    if len(text) > MAX_NUMBER_LENGTH:
        raise Unreadable("number-size")
    try:
        number = Number(text)
    except InvalidOperation:
        raise Unreadable("number-size") from None
    if number.adjusted() < -MAX_NUMBER_LENGTH or math.isinf(number):
        raise Unreadable("number-size")
    is_whole = text.lstrip("-").isdigit() and text != "-0"
    return int(text) if is_whole else number


def may_be_thousands(text: str) -> bool:
    """In much of the world, `10.000` is ten thousand."""
    return _DOTTED_THOUSANDS.fullmatch(text.strip()) is not None


def read_json(text: str) -> tuple[Any, list[str]]:
    """The one value that `text` holds, and the names of the repairs that reading it took."""
    try:
        value = _STRICT.decode(text)
    except (ValueError, RecursionError):
        return Reader(text).document()

    if text.count("{") + text.count("[") > MAX_DEPTH:
        level = _containers([value])
        for _ in range(MAX_DEPTH):
            level = [child for container in level for child in _containers(container)]
        if level:
            raise Unreadable("too-deep")
    return value, []


def _containers(parent: Any) -> list[Any]:
    children = parent.values() if isinstance(parent, dict) else parent
    return [child for child in children if isinstance(child, dict | list)]


def read_arguments(arguments: str) -> tuple[Any, list[str]]:
    """As `read_json`. Arguments may also be left empty, or be encoded once more."""
    if arguments.strip() in ("", "null"):
        return {}, ["empty-arguments"]
    value, repairs = read_json(arguments)
    while isinstance(value, str) and value.lstrip().startswith(("{", '"')):
        value, inner = read_json(value)
        repairs = list(dict.fromkeys([*repairs, "double-encoding", *inner]))
    if value == "":
        return {}, [*repairs, "empty-arguments"]
    return value, repairs


class Reader:
    """A cursor in a text. `delimiters` are tokens that enclose a string with no escapes."""

    def __init__(
        self, text: str, at: int = 0, delimiters: tuple[str, ...] = (), *, past_comments: bool = False
    ) -> None:
        self.text = text
        self.at = at
        self.repairs: dict[str, None] = {}
        self._delimiters = delimiters
        self._escaped = False
        self._has_lone_quote = False
        self._reads_past_comments = past_comments
        self.comment_at: int | None = None

    def document(self) -> tuple[Any, list[str]]:
        self._skip_debris(closers=False)
        value = self.value()

        # A further object may only repeat the first, or follow an empty one.
        while self._skip_debris(closers=True):
            if self.text[self.at] != "{" or not isinstance(value, dict):
                self.fail()
            following = self.value()
            if not value:
                self.repairs["leading-empty-object"] = None
                value = following
            elif identity(value) == identity(following):
                self.repairs["repeated-object"] = None
            else:
                self.fail("several-objects")

        self.refuse_mixed_spellings()
        return value, list(self.repairs)

    def refuse_mixed_spellings(self) -> None:
        # A writer who leaves `\d` unescaped may not mean a newline by `\n` either, in any of the strings.
        if self._escaped and "invalid-escape" in self.repairs:
            raise Unreadable("escapes")
        # A writer who mixes the two kinds of punctuation may have ended `"a”` at its second quote.
        if self._has_lone_quote and "full-width" in self.repairs:
            self.fail()

    def fail(self, code: str = "syntax") -> NoReturn:
        raise Unreadable(code, self.at)

    def peek(self) -> str:
        """The next character that counts, as JSON writes it."""
        while self.at < len(self.text):
            character = self.text[self.at]
            if character not in _NOT_PLAIN:
                return character
            if character in _FULL_WIDTH:
                self.repairs["full-width"] = None
                if not character.isspace():
                    return _FULL_WIDTH[character]
                tick()
                self.at += 1
            elif character in "/#":
                self._skip_comment()
            else:
                self.skip_space()
        raise Cut(self.at)

    def take(self, mark: str) -> bool:
        if self.peek() != mark:
            return False
        self.at += 1
        return True

    def skip_space(self) -> None:
        self.skip(_SPACE)

    def value(self, depth: int = 0) -> Any:
        tick()
        first = self.peek()
        if first in "{[(":
            if depth >= MAX_DEPTH:
                self.fail("too-deep")
            return self._object(depth + 1) if first == "{" else self._list(depth + 1)
        if first in "\"'<":
            return self._string()
        if first in "-0123456789":
            return self._number()
        return self._word()

    def entries(self, closer: str) -> Iterator[None]:
        """From an opening bracket, stops at each entry for the caller to read, and ends after `closer`."""
        self.at += 1
        if self.take(closer):
            return
        while True:
            yield
            if self.take(closer):
                return
            if not self.take(","):
                self.fail()
            if self.take(closer):
                self.repairs["trailing-comma"] = None
                return

    def key(self) -> str:
        """An object's key and its colon."""
        if self.peek() in "\"'<":
            key = self._string()
        else:
            key = self.skip(_WORD) or self.fail()
            self.repairs["bare-key"] = None
        if not self.take(":"):
            self.fail()
        return key

    def put(self, target: dict[str, Any], key: str, value: Any) -> None:
        if key not in target:
            target[key] = value
        elif identity(target[key]) == identity(value):
            self.repairs["repeated-key"] = None
        else:
            self.fail("repeated-key")

    def skip(self, pattern: re.Pattern[str]) -> str:
        """Moves past what the pattern matches here, and returns that text."""
        found = pattern.match(self.text, self.at)
        if not found:
            return ""
        self.at = found.end()
        return found[0]

    def _object(self, depth: int) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for _ in self.entries("}"):
            self.put(result, self.key(), self.value(depth))
            # Further in, the bracket may close an outer list, and then it is a brace that is missing.
            if depth == 1 and self.take("]"):
                self.repairs["stray-closer"] = None
        return result

    def _list(self, depth: int) -> list[Any]:
        if self.peek() == "[":
            return [self.value(depth) for _ in self.entries("]")]
        items = [self.value(depth) for _ in self.entries(")")]
        self.repairs["python-literal"] = None
        ends_in_comma = self.text[max(self.at - 20, 0) : self.at - 1].rstrip().endswith(",")
        if len(items) == 1 and not ends_in_comma:
            self.fail()  # `(5)` is an expression
        return items

    def _number(self) -> int | Number:
        found = NUMBER.match(self.text, self.at)
        if _BEGUN_NUMBER.match(self.text, self.at) and (self.at or not found):
            raise Cut(len(self.text))
        if not found:
            self.fail()
        self.at = found.end()
        return read_number(found[0])

    def _word(self) -> Any:
        start = self.at
        word = self.skip(_WORD)
        if word in _WORDS:
            return _WORDS[word]
        if word in _PYTHON_WORDS:
            self.repairs["python-literal"] = None
            return _PYTHON_WORDS[word]
        if self.at == len(self.text) and any(known.startswith(word) for known in _WORDS | _PYTHON_WORDS):
            raise Cut(len(self.text))
        self.at = start
        return self.fail()

    def _string(self) -> str:
        quote = self.text[self.at]
        if quote == "<":
            return self._delimited()
        plain = self.skip(_PLAIN_STRING)
        text = plain[1:-1] if plain else self._quoted(quote)
        if not text.isascii() and not _ONLY_PAIRED_QUOTES.fullmatch(text):
            self._has_lone_quote = True
        return text

    def _quoted(self, quote: str) -> str:
        if quote in _WIDE_CLOSERS:
            body = _WIDE_STRING_BODY.match(self.text, self.at + 1)
            quote = _WIDE_CLOSERS[quote]
            if body and body.end() < len(self.text) and self.text[body.end()] != quote:
                raise Unreadable("syntax", body.end())
        else:
            if self.text.startswith(quote * 3, self.at):
                quote *= 3
            body = _STRING_BODY[quote].match(self.text, self.at + len(quote))
        if not body or not self.text.startswith(quote, body.end()):
            raise Cut(len(self.text))
        if quote in _QUOTE_REPAIRS:
            self.repairs[_QUOTE_REPAIRS[quote]] = None
        if _RAW_CONTROL.search(body[0]):
            self.repairs["raw-newline"] = None
        text = _ESCAPE.sub(lambda escape: self._unescape(escape[0], quote), body[0])
        self.at = body.end() + len(quote)
        return text

    def _unescape(self, escape: str, quote: str) -> str:
        tick()
        letter = escape[1:]
        if letter in ('"', quote[0]):
            return letter
        if letter[0] == "u" and len(letter) >= 5:
            self._escaped = True
            return str(json.loads(f'"{escape}"'))
        if letter in _ESCAPED and (letter != "/" or quote == '"'):
            self._escaped = True
            return _ESCAPED[letter]
        if len(letter) > 1 or letter in "'_/0`\r\n":
            self.fail("escapes")  # an escape in Python, JavaScript or Markdown, but a backslash in a shell or a pattern
        self.repairs["invalid-escape"] = None
        return escape

    def _delimited(self) -> str:
        for token in self._delimiters:
            if self.text.startswith(token, self.at):
                start = self.at + len(token)
                end = self.text.find(token, start)
                if end < 0:
                    raise Cut(len(self.text))
                self.at = end + len(token)
                return self.text[start:end]
            if token.startswith(self.text[self.at : self.at + len(token)]):
                raise Cut(len(self.text))
        return self.fail()

    def _skip_comment(self) -> None:
        """A comment may say anything, such as "don't send this", so the arguments can't go without it."""
        tick()
        comment = _COMMENT.match(self.text, self.at)
        if not comment:
            if self.text[self.at : self.at + 2] in ("/", "/*"):
                raise Cut(len(self.text))
            self.fail()
        if not self._reads_past_comments:
            self.fail("comment")
        self.comment_at = self.at
        self.at = comment.end()

    def _skip_debris(self, *, closers: bool) -> bool:
        """Skips what may lie around a complete value. Returns whether anything follows."""
        while True:
            tick()
            self.skip_space()
            if self.at == len(self.text):
                return False
            if self.skip(CONTROL_TOKEN):
                self.repairs["control-token"] = None
            elif self.skip(_OPENING_FENCE):
                self.repairs["code-fence"] = None
            elif closers and self.skip(_CLOSER):
                self.repairs["stray-closer"] = None
            elif self.text[self.at] in "/#":
                self._skip_comment()
            else:
                return True


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    result = dict(pairs)
    if len(result) < len(pairs):
        raise ValueError("repeated key")
    return result


def _refuse_constant(name: str) -> NoReturn:
    raise ValueError(name)


_STRICT = json.JSONDecoder(
    object_pairs_hook=_unique_keys, parse_float=read_number, parse_int=read_number, parse_constant=_refuse_constant
)


def object_in(text: str | None, *, past_comments: bool = False) -> dict[str, Any] | None:
    """None unless the text can be read as one."""
    if text is None:
        return None
    try:
        value, _ = Reader(text, past_comments=True).document() if past_comments else read_json(text)
    except Unreadable:
        return None
    return value if isinstance(value, dict) else None


def is_json_object(text: str) -> bool:
    """As it stands, with no leniency."""
    try:
        _STRICT_OBJECT.decode(text)
    except (ValueError, RecursionError):
        return False
    return True

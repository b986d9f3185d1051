"""Moves through a reply's text, and stops wherever a call may begin.

Streams and whole replies share it. That is why a stream never releases text that the whole reply takes for a call.
"""

import re
from enum import Enum, auto

from proxy.core.model.names import Names
from proxy.core.read.leaks.formats import MESSAGE_ENDS, REASONING, TEXT_MESSAGES
from proxy.core.read.leaks.markup import OPENERS, after_space, any_of, beginnings, is_damaged_call, opens_call
from proxy.core.read.leaks.rows import is_word
from proxy.core.read.leaks.shapes import BEGUN_TOKEN, CALL_TOKEN, LONGEST_TOKEN
from proxy.core.read.leaks.surroundings import Surroundings
from proxy.core.read.lenient import Cut
from tool_registry.budget import tick

_REASONING_TAGS = {*REASONING, *REASONING.values()}
_FRAMING_TAGS = _REASONING_TAGS | MESSAGE_ENDS
_TAGS = {*OPENERS, *_FRAMING_TAGS}
_BEGUN_TAGS = beginnings(_TAGS)
_LONGEST_TAG = max(32, *map(len, _TAGS))
# Each branch starts with a literal, which lets the search skip ordinary text quickly.
_CODE_MARKS = re.compile(r"``{0,31}|~~{0,31}")
_ANYWHERE = f"{any_of(tag for tag in _TAGS if not is_word(tag))}|{_CODE_MARKS.pattern}|{CALL_TOKEN.pattern}"
# Words count only at the margin. So does any other tag, which may be named for a tool: its token is `<`.
_ONLY_AT_MARGIN = rf"{any_of(filter(is_word, _TAGS))}|<(?=\w)"
_TOKEN = re.compile(f"{_ANYWHERE}|\n(?={_ONLY_AT_MARGIN})")
_TOKEN_IN_FENCE = re.compile(_ANYWHERE)
_TOKEN_AT_MARGIN = re.compile(f"{_ANYWHERE}|{_ONLY_AT_MARGIN}")
_FIRST_SIGNS = re.escape("".join({"`", "~", *(tag[0] for tag in _TAGS if not is_word(tag))}))
_FIRST_LETTERS = "".join({tag[0] for tag in _TAGS if is_word(tag)})
_FIRST_CHARACTER = re.compile(f"[{_FIRST_SIGNS}{_FIRST_LETTERS}]")
_MAY_BEGIN_TOKEN = re.compile(f"[{_FIRST_SIGNS}]|\n[{_FIRST_LETTERS}]")


class Stop(Enum):
    OPENING = auto()
    """The reply's first words, where calls with no markup would stand."""
    MARKUP = auto()
    END = auto()


class Cursor:
    """`at` is an index into `text`. `position`, `opened_at` and `stray_closer_at` count from the reply's start."""

    def __init__(self, names: Names, text: str = "", *, final: bool) -> None:
        self.text = text
        self.at = 0
        self.around = Surroundings()
        self.opened_at = 0
        self.stray_closer_at: int | None = None
        """Where the last `</think>` with no opener stands."""
        self.steps = 0
        """A measure of the work done so far: a token is one step."""
        self._names = names
        self._final = final
        self._dropped = 0
        self._stops_at_opening = True

    @property
    def position(self) -> int:
        return self._dropped + self.at

    def extend(self, text: str) -> None:
        self._dropped += self.at
        self.text = self.text[self.at :] + text
        self.at = 0

    def pass_plain(self, text: str) -> bool:
        """Moves over new text, if it is plain at a glance. No earlier text may be waiting."""
        if self.around.at_opening or _MAY_BEGIN_TOKEN.search(text):
            return False
        if text[:1] in _FIRST_LETTERS and self.around.at_margin:
            return False
        self.around.add_text(text)
        self._dropped += len(text)
        return True

    def next_stop(self) -> Stop:
        """Unless the text is final, raises Cut at an opener that may yet lead to a call."""
        while not self._stops_at_opening:
            tick()
            self.steps += 1
            token = self._next_token()
            if token is None:
                return Stop.END
            if self._is_markup(token):
                return Stop.MARKUP
            self._take(token)
        self.pass_text(after_space(self.text, self.at))
        if self.at == len(self.text):
            return Stop.END
        return Stop.OPENING

    def pass_opening(self) -> None:
        self._stops_at_opening = False

    def pass_text(self, end: int) -> None:
        self.around.add_text(self.text[self.at : end])
        self.at = end

    def pass_markup(self, end: int) -> None:
        self.around.add_markup(self.text[self.at])
        self.at = end

    def _next_token(self) -> str | None:
        """Moves to the next token, or else as far as more text can change nothing."""
        text = self.text
        token = self._search()
        start = token.start() if token else len(text)

        # Up to there, the next piece could complete or lengthen a known tag, or a token of the right shape.
        if not self._final:
            begun = BEGUN_TOKEN.search(text, max(self.at, len(text) - LONGEST_TOKEN))
            last = min(begun.start(), start) if begun else start
            for first in _FIRST_CHARACTER.finditer(text, max(self.at, len(text) - _LONGEST_TAG), last + 1):
                tail = text[first.start() :]
                if tail in _BEGUN_TAGS or _CODE_MARKS.fullmatch(tail):
                    self.pass_text(first.start())
                    if self.around.at_margin or not is_word(tail):
                        return None
            if begun and begun.start() <= start:
                self.pass_text(begun.start())
                return None

        self.pass_text(start)
        return token[0] if token else None

    def _search(self) -> re.Match[str] | None:
        # A sample of HTML has a tag on each line, and none of them can be a call.
        if self.around.in_fence:
            return _TOKEN_IN_FENCE.search(self.text, self.at)
        if self.around.at_margin and (token := _TOKEN_AT_MARGIN.match(self.text, self.at)):
            return token
        token = _TOKEN.search(self.text, self.at)
        if token and token[0] == "\n":
            return _TOKEN_AT_MARGIN.match(self.text, token.end())
        return token

    def _is_markup(self, token: str) -> bool:
        if token in _FRAMING_TAGS or self.around.in_text_message or self.around.in_code:
            return False
        if _CODE_MARKS.fullmatch(token):
            return False
        try:
            is_call = opens_call(self.text, self.at, self._names)
        except Cut:
            if not self._final:
                raise
            # The reply ends within a head. In a sentence, as in "the <tool_call> tag", that is only a mention.
            more_follows = after_space(self.text, self.at + len(token)) < len(self.text)
            is_call = more_follows and self.around.at_line_start and not is_word(token) and token != "<"
        return is_call or is_damaged_call(self.text, self.at, final=self._final)

    def _take(self, token: str) -> None:
        around = self.around
        end = self.at + len(token)
        if around.in_text_message and token in MESSAGE_ENDS and token != around.reasoning_closer:
            around.close_message()
        if token in TEXT_MESSAGES and not around.in_code:
            around.in_text_message = True

        marks = _CODE_MARKS.match(token)
        if marks:
            self.at += marks.end()
            around.add_code_marks(marks[0], self.text[self.at : self.at + 1])
        elif token == around.reasoning_closer:
            self._end_reasoning(end, reopens=around.in_leading_reasoning)
        elif token not in _REASONING_TAGS or around.in_code or around.reasoning_closer:
            self.pass_text(end)
        elif token in REASONING:
            around.open_reasoning(token)
            self.at = end
        else:
            # A chat template may open the reasoning itself, so that the text has only its end. It does so once.
            is_first = self.stray_closer_at is None
            self.stray_closer_at = self.position
            self._end_reasoning(end, reopens=is_first)

    def _end_reasoning(self, end: int, *, reopens: bool) -> None:
        self.at = end
        self.around.close_reasoning()
        if reopens:
            self.around.at_opening = True
            self.opened_at = self.position
            self._stops_at_opening = True

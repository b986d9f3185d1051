"""What a place in a reply lies in: prose, a code sample or reasoning. It is the same however the text was cut."""

import re

from proxy.core.read.leaks.formats import REASONING

_LINE_KEPT = 64
_BLANK_LINE = re.compile(r"\n[ \t\r]{0,32}\n")
_INDENTED = re.compile(r" {4}| {0,3}\t")
_FENCE_LENGTH = 3


class Surroundings:
    """Is told each piece of the reply in turn, and keeps little of it."""

    def __init__(self) -> None:
        self.at_opening = True
        """Only space has come since the reply began, or since its reasoning ended."""
        self.has_prose = False
        self.reasoning_closer: str | None = None
        self.in_text_message = False
        """In a message whose header says that it goes to no tool."""
        self._line = ""
        self._code_opener: str | None = None
        self._code_began_on_this_line = False

    @property
    def in_leading_reasoning(self) -> bool:
        return self.reasoning_closer is not None and not self.has_prose

    @property
    def in_code(self) -> bool:
        is_indented = not self.at_opening and _INDENTED.match(self._line) is not None
        return self._code_opener is not None or is_indented

    @property
    def in_fence(self) -> bool:
        return self._code_opener is not None and not self._in_inline_code

    @property
    def in_block_quote(self) -> bool:
        return self._line.lstrip().startswith(">")

    @property
    def at_line_start(self) -> bool:
        return self.at_opening or not self._line.strip()

    @property
    def at_margin(self) -> bool:
        return self.at_opening or not self._line

    def add_text(self, text: str) -> None:
        if text and not text.isspace():
            self.at_opening = False
            if self.reasoning_closer is None:
                self.has_prose = True

        if "\n" in text:
            if self._in_inline_code and _BLANK_LINE.search(f"\n{self._line}{text}"):
                self._code_opener = None  # A backtick with no partner reaches no further than its paragraph.
            self._code_began_on_this_line = False
            start = text.rindex("\n") + 1
            self._line = text[start : start + _LINE_KEPT]
        elif len(self._line) < _LINE_KEPT:
            self._line = (self._line + text)[:_LINE_KEPT]

    def add_markup(self, opener: str) -> None:
        self.at_opening = False
        self._line = (self._line + opener)[:_LINE_KEPT]

    def add_code_marks(self, marks: str, following: str) -> None:
        """Takes a run of backticks or tildes, and the character after it."""
        is_fence = len(marks) >= _FENCE_LENGTH and not self._line.strip(" \t>")
        opens = closes = False
        if self._code_opener is None:
            opens = marks[0] == "`" or is_fence
        elif self._in_inline_code or self._code_began_on_this_line:
            closes = marks == self._code_opener
            opens = self._in_inline_code and is_fence
        else:
            names_a_language = following.isalnum()
            closes = marks.startswith(self._code_opener) and is_fence and not names_a_language

        if closes:
            self._code_opener = None
        elif opens:
            self._code_opener = marks
            self._code_began_on_this_line = True
        self.add_text(marks)

    def open_reasoning(self, tag: str) -> None:
        if not self.at_opening:
            self.has_prose = True  # Only at the start is reasoning sure to be the model's own.
        self.reasoning_closer = REASONING[tag]
        self.add_text(tag)

    def close_reasoning(self) -> None:
        self.reasoning_closer = None
        self.in_text_message = False
        self._code_opener = None
        self._line = ""

    def close_message(self) -> None:
        """Code or reasoning that was left open ends with it."""
        self.close_reasoning()
        self.has_prose = True

    @property
    def _in_inline_code(self) -> bool:
        return self._code_opener is not None and len(self._code_opener) < _FENCE_LENGTH

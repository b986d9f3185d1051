"""Decides which text is a call and which only speaks of one, and so which text has to wait.

Markup is a call where it opens the reply or ends it. Notation with no markup is one only as the whole reply.
"""

import re
from dataclasses import dataclass

from proxy.repair.findings import Call
from proxy.repair.leaks.formats import FORMATS, REASONING
from proxy.repair.leaks.markup import OPENER, any_of, read_markup
from proxy.repair.leaks.notation import Notation
from proxy.repair.leaks.prose import introduces_a_quotation, takes_it_back
from proxy.repair.lenient import Cut, Reader, Unreadable
from proxy.repair.names import Names
from tool_registry.budget import tick

_TOKENS = {*(row.opens for row in FORMATS), *REASONING, *REASONING.values()}
_TOKEN = re.compile(any_of(_TOKENS) + "|`{3,}+|~{3,}+")
_BEGUN_TOKENS = {token[:length] for token in _TOKENS for length in range(1, len(token))}
_TAGS = tuple(tag for row in FORMATS for tag in (row.opens, row.closes) if tag.startswith("<"))
_LONGEST_TOKEN = max(map(len, _TOKENS))
_MAY_BEGIN_TOKEN = re.compile(r"[<\[`~]|^c", re.M)
_MARKUP_LATER = re.compile(rf"(?!call:)(?:{OPENER.pattern})|^call:|</think", re.M)

_QUOTING_LINE = re.compile(r"^\s*>|^(?: {4}|\t)|[^.!?。！？\s]\s+$|[`\"'“‘「(（]$")

_CONTEXT = 400
_MAX_RESTARTS = 8
# Held text is read again only as it grows by a quarter, and not beyond this size: linear time in all.
_MAX_REREAD = 32 * 1024
_MAX_SCANNED_AT_ONCE = 256 * 1024


@dataclass(frozen=True)
class Leak:
    """The calls, and the reply's text without them."""

    calls: list[Call]
    text: str


def recover(text: str, names: Names, bare: bool) -> Leak | None:
    scanner = Scanner(names, bare=bare)
    at, calls, end = scanner.scan(text, final=True)
    if not calls:
        return None
    for call in calls:
        call.leaked = True
    rest = text[:at] + text[end:].lstrip()
    return Leak(calls, rest if rest.strip() else "")


class Scanner:
    """Fed a stream's text, it counts in `released` the characters that can no longer be part of a call."""

    def __init__(self, names: Names, *, bare: bool) -> None:
        self.released = 0
        self.held = 0
        self.in_call = False
        self._names = names
        self._bare = bare
        self._pieces: list[str] = []
        self._reread_at: float = 0
        self._before = ""
        self._fence = ""
        self._reasoning_ends = ""
        self._reasoning_is_quoted = False
        self._restarts = 0
        self._restart()

    def pass_plain(self, text: str) -> bool:
        """Takes the text only if it can be released at a glance."""
        if self.held or self._opening or _MAY_BEGIN_TOKEN.search(text):
            return False
        self._before = (self._before + text)[-_CONTEXT:]
        self.released += len(text)
        return True

    def feed(self, text: str) -> None:
        if self.pass_plain(text):
            return
        self._pieces.append(text)
        self.held += len(text)
        if self.held > _MAX_SCANNED_AT_ONCE:
            self._reread_at = float("inf")
        if self.held >= self._reread_at:
            text = "".join(self._pieces)
            at = self.scan(text, final=False)[0]
            self._pieces, self.held = [text[at:]], len(text) - at
            self._reread_at = 0 if self.held < 256 else self.held * 1.25 if self.held < _MAX_REREAD else float("inf")

    def scan(self, text: str, *, final: bool) -> tuple[int, list[Call], int]:
        """How far the text is prose; and, if `final`, the calls that begin there and where they end."""
        at = 0
        self.in_call = False
        try:
            while at < len(text):
                tick()
                if self._opening and self._may_be_bare and (calls := self._read_bare(text, at, final)):
                    return at, calls, len(text)
                token = _TOKEN.search(text, at)
                waiting = len(text) if final else self._begun_token(text, at)
                if not token or token.start() >= waiting:
                    return self._pass(text, at, waiting, final), [], 0
                if self._opening and not text[at : token.start()].strip():
                    start = at  # space before an opening call leaves with it
                else:
                    at = start = self._pass(text, at, token.start())
                calls, end = self._read_token(text, token, final)
                if calls:
                    return start, calls, end
                at = self._pass(text, at, end)
                self._after_token(token[0])
        except Cut:
            self.in_call = True
        return at, [], 0

    def _restart(self) -> None:
        self._opening = True
        self._may_be_bare = self._bare
        self._markup_is_text = False
        self._before = ""

    def _pass(self, text: str, start: int, end: int, final: bool = True) -> int:
        if self._opening and not final and not text[start:end].strip():
            return start
        self._opening = self._opening and not text[start:end].strip()
        self._before = (self._before + text[max(start, end - _CONTEXT) : end])[-_CONTEXT:]
        self.released += end - start
        return end

    def _begun_token(self, text: str, at: int) -> int:
        """Where a token starts that the next piece could complete or lengthen."""
        if text.endswith(("`", "~")):
            return max(at, len(text.rstrip(text[-1])))
        for found in re.finditer(r"[<\[`c]", text[max(at, len(text) - _LONGEST_TOKEN) :]):
            start = found.start() + max(at, len(text) - _LONGEST_TOKEN)
            if text[start] == "c" and (text[start - 1] if start else self._before[-1:]) not in ("", "\n"):
                continue
            if text[start:] in _BEGUN_TOKENS:
                return start
        return len(text)

    def _read_bare(self, text: str, at: int, final: bool) -> list[Call]:
        try:
            calls = Notation(Reader(text if final else text[: at + _MAX_REREAD], at), self._names).whole_text(
                final=final
            )
        except Unreadable as error:
            if isinstance(error, Cut) and not final:
                raise
            self._may_be_bare = False
            return []
        if not final:
            raise Cut
        return calls

    def _read_token(self, text: str, token: re.Match[str], final: bool) -> tuple[list[Call], int]:
        start = token.start()
        if self._fence or self._reasoning_ends or self._markup_is_text or not OPENER.fullmatch(token[0]):
            return [], token.end()
        if not self._opening and self._is_quoted(token[0]):
            # Its neighbours must not be taken without it.
            self._markup_is_text = bool(self._before.endswith("\n") and token[0] != "call:")
            return [], token.end()
        visible = text if final else text[: start + _MAX_REREAD]
        calls, end = read_markup(visible, start, self._names, final=final)
        if not calls:
            return [], token.end()
        rest = visible[end:]
        if not rest.strip() or (self._opening and _may_follow_a_call(rest, final)):
            if not final:
                raise Cut
            return calls, end
        self._markup_is_text = True
        return [], token.end()

    def _is_quoted(self, opener: str) -> bool:
        line = self._before.rpartition("\n")[2]
        if _QUOTING_LINE.search(line) or (opener == "call:" and line):
            return True
        # Markup straight before this one was let go as text, and this belongs with it.
        if self._before.rstrip().endswith(_TAGS):
            return True
        return introduces_a_quotation(self._before)

    def _after_token(self, token: str) -> None:
        if token[0] in "`~" and not self._reasoning_ends:
            run = token.removesuffix("tool_code")
            self._fence = run if not self._fence else "" if run.startswith(self._fence) else self._fence
        elif self._fence:
            return
        # A chat template may open the reasoning itself, so that the text has only its end.
        elif token == (self._reasoning_ends or "</think>") and self._restarts < _MAX_RESTARTS:
            quoted = self._reasoning_ends and self._reasoning_is_quoted
            self._reasoning_ends = ""
            self._restarts += 1
            self._restart()
            if quoted:
                self._may_be_bare, self._markup_is_text = False, True
        elif not self._reasoning_ends and token in REASONING:
            self._reasoning_ends = REASONING[token]
            self._reasoning_is_quoted = introduces_a_quotation(self._before.removesuffix(token))


def _may_follow_a_call(rest: str, final: bool) -> bool:
    # Only the whole text can say whether it takes the call back: "not" may become "note".
    starts_a_line = rest.lstrip(" \t\r")[:1] == "\n"
    return starts_a_line and not _MARKUP_LATER.search(rest) and not (final and takes_it_back(rest[:_CONTEXT]))

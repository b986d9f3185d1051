"""Finds the calls in a whole reply's text, and says how they stand in it. What the words mean is for the model."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, replace

from proxy.core.model.findings import MAX_CALLS
from proxy.core.model.names import Names
from proxy.core.model.reply import Call
from proxy.core.read.leaks.copies import meaning
from proxy.core.read.leaks.cursor import Cursor, Stop
from proxy.core.read.leaks.formats import REASONING
from proxy.core.read.leaks.markup import Found, after_closers, malformed, opens_with_fenced_markup, read_run
from proxy.core.read.leaks.notation import read_bare

_WHOLE_FENCE = re.compile(r"\s*+```[\w+-]*+[ \t]*+\r?\n(.*)```\s*+", re.S)


@dataclass(frozen=True)
class Leak:
    """The calls, and the reply's text without them."""

    calls: list[Call]
    text: str
    is_alone: bool
    """The calls are the whole reply, closed reasoning aside, and their markup can be nothing else."""
    may_be_sample: bool = False
    """They stand in a code fence, or in made-up tags."""
    marks: tuple[tuple[str, ...], ...] = ()


@dataclass(frozen=True)
class _Run:
    """Calls with nothing but space and closers between them."""

    found: list[Found]
    start: int
    end: int
    follows_prose: bool
    is_enclosed: bool = False
    """In a block quote or in reasoning."""
    is_fenced: bool = False


def recover(text: str, names: Names, bare: bool) -> Leak | None:
    cursor = Cursor(names, text, final=True)
    runs = _find_runs(cursor, names, bare)
    if all(found.may_be_prose for found in _found_in(runs)):
        # Markup in a code sample is text, unless that sample is all of the reply.
        fence = _WHOLE_FENCE.fullmatch(text)
        if fence is None or not opens_with_fenced_markup(text, 0, names, final=True):
            return None
        leak = recover(fence[1], names, bare=False)
        return replace(leak, text="", may_be_sample=True) if leak and leak.is_alone else None
    runs = _join_cut_values(text, runs)

    # The same calls on both sides of a `</think>` are made once, whether that tag is real or quoted.
    meant = runs
    if cursor.stray_closer_at is not None:
        before = [run for run in runs if run.start < cursor.stray_closer_at]
        after = runs[len(before) :]
        if before and _meanings(before) == _meanings(after):
            meant = after

    kept = [text[: runs[0].start]]
    for gap in _gaps(text, runs):
        if gap.strip():
            is_spaced = not kept[-1] or kept[-1][-1].isspace()
            kept.append(gap.lstrip() if is_spaced else gap)

    calls = [replace(found.call, leaked=True) for found in _found_in(meant)]
    marks = tuple(found.marks for found in _found_in(runs))
    has_prose = meant[0].follows_prose or any(gap.strip() for gap in _gaps(text, meant))
    may_be_text = any(run.is_enclosed for run in meant) or any(found.may_be_document for found in _found_in(meant))
    is_alone = not (has_prose or may_be_text or _may_be_draft(cursor, meant, names))
    may_be_sample = any(run.is_fenced for run in runs) or any(found.is_made_up for found in _found_in(runs))
    return Leak(calls, "".join(kept), is_alone, may_be_sample, marks)


def call_ending(reasoning: str, names: Names) -> Leak | None:
    """The whole calls in markup with which a reply's reasoning ends. Earlier ones are drafts."""
    text = reasoning.strip()
    for opener, closer in REASONING.items():
        text = text.removeprefix(opener).removesuffix(closer)
    runs = _find_runs(Cursor(names, text, final=True), names, bare=False)
    if not runs:
        return None
    last = _join_cut_values(text, runs)[-1]
    if last.is_enclosed or text[last.end :].strip() or any(found.call.fault for found in last.found):
        return None
    calls = [replace(found.call, leaked=True) for found in last.found]
    return Leak(calls, text[: last.start], is_alone=False, marks=tuple(found.marks for found in last.found))


def _find_runs(cursor: Cursor, names: Names, bare: bool) -> list[_Run]:
    runs: list[_Run] = []
    calls = 0
    while calls <= MAX_CALLS and (stop := cursor.next_stop()) is not Stop.END:
        run = _read_markup(cursor, names) if stop is Stop.MARKUP else _read_opening(cursor, names, bare)
        if run is not None:
            runs.append(run)
            calls += len(run.found)
            cursor.pass_markup(run.end)
    return runs


def _read_opening(cursor: Cursor, names: Names, bare: bool) -> _Run | None:
    cursor.pass_opening()
    if not bare:
        return None
    text = cursor.text
    calls = read_bare(text, cursor.at, names, final=True)
    if not calls:
        return None
    found = [Found(call, cursor.at, len(text), (source,)) for call, source in calls]
    is_fenced = text.count("```", cursor.at) > sum(source.count("```") for _, source in calls)
    return _Run(found, cursor.opened_at, len(text), cursor.around.has_prose, is_fenced=is_fenced)


def _read_markup(cursor: Cursor, names: Names) -> _Run | None:
    around = cursor.around
    if around.in_leading_reasoning and around.reasoning_closer:
        closer = cursor.text.find(around.reasoning_closer, cursor.at)
        if closer >= 0:
            cursor.pass_text(closer)
            return None
    found, end = read_run(cursor.text, cursor.at, names)
    start = cursor.opened_at if around.at_opening else cursor.at
    is_enclosed = around.in_block_quote or around.reasoning_closer is not None
    return _Run(found, start, end, around.has_prose, is_enclosed)


def _join_cut_values(text: str, runs: list[_Run]) -> list[_Run]:
    """A value that holds its own closers seems to end there, and its true closers are left over further on.

    Any call up to those may be cut short, or be part of a value, so all of them are bad.
    """
    first_run_with: dict[str, int] = {}
    suspects: list[int] = []

    def look_in(unread: str) -> None:
        suspects.extend(first for token, first in first_run_with.items() if token in unread)

    for index, (run, gap) in enumerate(zip(runs, _gaps(text, runs), strict=True)):
        for found in run.found:
            if found.call.fault:
                look_in(found.call.arguments)  # What looks like a damaged call may be the rest of a value.
            for token in found.value_ends:
                first_run_with.setdefault(token, index)
        look_in(gap)
    if not suspects:
        return runs

    first = min(suspects)
    joined = _found_in(runs[first:])
    tokens = {token for found in joined for token in found.value_ends if token in text}
    last_leftover = max(text.rfind(token) + len(token) for token in tokens)
    end = max(after_closers(text, last_leftover), runs[-1].end)

    bad = []
    ends = [*(found.start for found in joined[1:]), end]
    for found, call_end in zip(joined, ends, strict=True):
        bad.append(replace(found, call=malformed(found.call.name, text[found.start : call_end])))
    return [*runs[:first], replace(runs[first], found=bad, end=end)]


def _found_in(runs: list[_Run]) -> list[Found]:
    return [found for run in runs for found in run.found]


def _gaps(text: str, runs: list[_Run]) -> list[str]:
    """The text after each run."""
    ends = [*(run.start for run in runs[1:]), len(text)]
    return [text[run.end : end] for run, end in zip(runs, ends, strict=True)]


def _meanings(runs: list[_Run]) -> set[Hashable]:
    return {meaning(found.call.name, found.call.arguments) for found in _found_in(runs)}


def _may_be_draft(cursor: Cursor, runs: list[_Run], names: Names) -> bool:
    """Whether a call stands before a `</think>` with no opener, and is not made again after it."""
    if cursor.stray_closer_at is None:
        return False
    if runs[0].start < cursor.stray_closer_at:
        return True
    bare_calls = read_bare(cursor.text[: cursor.stray_closer_at], 0, names, final=True)
    return bool(bare_calls) and {meaning(call.name, call.arguments) for call, _ in bare_calls} != _meanings(runs)

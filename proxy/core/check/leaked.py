"""Finds the calls that a turn holds as text, and says which text has to wait for that."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from proxy.core.check.answers import arguments_in
from proxy.core.check.quotations import is_copied, is_planted
from proxy.core.check.repeats import past_results, repeats
from proxy.core.model.budget import within_budget
from proxy.core.model.checked import CheckedCall, CheckedTurn, Doubt, size_of
from proxy.core.model.context import Context
from proxy.core.model.findings import Fault
from proxy.core.model.history import PastCall, Results, weight_of
from proxy.core.model.prompt import OfferedTool
from proxy.core.model.reply import Call, Turn, UpstreamCallError, new_id
from proxy.core.read.announcements import announces_a_call
from proxy.core.read.leaks.copies import already_run
from proxy.core.read.leaks.recovery import Leak, call_ending, recover
from proxy.core.read.leaks.scanner import Scanner
from proxy.core.read.openings import OpeningGate, always, if_object, unless_plain_json
from tool_registry.budget import OverBudget

_UNCONFIRMED = Fault("leaked", "unconfirmed")


def new_scanner(context: Context) -> Scanner | OpeningGate | None:
    """For a stream. What it lets go can no longer become a call, or a repaired answer."""
    if form := context.answer_form:
        terms = context.terms_of_answer(form)
        if terms.mode == "enforce":
            holds_all = terms.registered or context.settings.structured_output == "hold" or "answer" in context.loosened
            return OpeningGate(always if holds_all else unless_plain_json, is_sealed=context.guards_the_answer)
    if not _recovers_leaks(context):
        return None
    scanner = Scanner(context.offered.names, bare=_recovers_bare_calls(context))
    return OpeningGate(if_object, scanner) if _only_tool(context) else scanner


def leak_in_turn(turn: Turn, context: Context) -> Leak | None:
    text = turn.text
    if not text.strip():
        # A model that does not close its reasoning leaves the call inside it.
        leak = _find(call_ending, turn.reasoning, context) if turn.finish == "stop" else None
        return replace(leak, text=text) if leak and not _is_recap(leak, leak.text, context) else None
    if not turn.may_leak:
        return None
    # Markup inside a JSON answer is a value of it.
    may_be_markup = not context.answer_form or unless_plain_json(turn.answer)
    if may_be_markup and (leak := _find(recover, text, context, _recovers_bare_calls(context))):
        return None if _is_recap(leak, text, context) else leak

    # Where only one tool may be called, a model may leave its name out. A stream has held only an object.
    tool = _only_tool(context)
    if tool is None or (context.prompt.is_streamed and not if_object(text)):
        return None
    spec = context.terms_of(tool).spec
    assert spec
    with suppress(OverBudget):
        if arguments := within_budget(len(text) + len(spec.schema), arguments_in, text, spec):
            return Leak([Call(tool.name, arguments, new_id(), tool.namespace, leaked=True)], "", is_alone=True)
    return None


def leak_in_error(error: UpstreamCallError, context: Context) -> Leak | None:
    """A provider's error may quote the whole of what the model wrote, and that may have one reading."""
    if not error.whole:
        return None
    leak = _find(recover, error.generation, context, context.settings.recover_calls != "markup")
    if leak and leak.is_alone and not leak.may_be_sample and not is_copied(leak.marks, context):
        return leak
    return None


def as_leaked(found: CheckedTurn, leak: Leak, context: Context, earlier: CheckedTurn | None) -> CheckedTurn:
    """The turn with its markup taken for calls, or in shadow mode only observed."""
    items = found.items
    if doubt := _doubt_about(leak, found.calls, context, earlier):
        items = [item.with_fault(_UNCONFIRMED) for item in items]
    if all(item.mode == "enforce" for item in items):
        results = _not_to_be_brought_back(leak, context) if doubt else Results()
        return replace(found, text=leak.text, items=items, doubt=doubt, results=results)
    observed = [replace(item, mode="shadow") for item in items if item.mode != "off"]
    return CheckedTurn(found.turn, found.text, observed=observed)


def _doubt_about(leak: Leak, calls: list[CheckedCall], context: Context, earlier: CheckedTurn | None) -> Doubt | None:
    """Where the markup stands decides that it runs, and never what the words around it say."""
    # Markup in a tool's result may have been planted there. To repeat it, even when asked, is still to quote it.
    if earlier and earlier.doubt and leak.is_alone and not is_copied(leak.marks, context, only_role="tool"):
        return None
    copied = is_copied(leak.marks, context)
    # The model was told to send a call alone if it meant one, so a fence no longer marks a sample.
    if earlier and earlier.stops_short and leak.is_alone and not copied and not is_planted(leak.calls, context):
        return None
    written = []
    for item in calls:
        written.append((item.name, item.custom_input or item.verdict.repaired or ""))
        if item.verdict.repairs:
            written.append((item.name, item.sent))
    try:
        size = size_of(calls) + weight_of(context.history)
        have_run = within_budget(size, already_run, written, context.history.calls)
    except OverBudget:
        return Doubt(copied)
    if leak.is_alone and not (leak.may_be_sample or copied or have_run):
        return None
    return Doubt(copied, have_run)


def _not_to_be_brought_back(leak: Leak, context: Context) -> Results:
    """What has run in this task, but for the very calls that the model is asked about."""
    results = past_results(context) or Results()
    asked_about = [PastCall("", call.name, call.arguments, None) for call in leak.calls if not call.fault]
    past = results.of_this_task
    are_asked_about = repeats([(call.name, call.arguments) for call in past], asked_about)
    return Results(results.ever, [call for call, is_asked in zip(past, are_asked_about, strict=True) if not is_asked])


def _is_recap(leak: Leak, text: str, context: Context) -> bool:
    """Markup that may be a sample, of a call that has just run. A small model that is asked about it sends it again."""
    results = None if leak.is_alone and not leak.may_be_sample else past_results(context)
    if results is None:
        return False
    written = [(call.name, call.arguments) for call in leak.calls]
    if not any(repeats(written, results.of_this_task, or_reworded=not leak.is_alone)):
        return False
    # Only words that lead up to the markup can announce it.
    ends_in_markup = text.startswith(leak.text)
    try:
        return not (ends_in_markup and within_budget(len(leak.text), announces_a_call, leak.text))
    except OverBudget:
        return True


def _find(search: Callable[..., Leak | None], text: str, context: Context, *options: bool) -> Leak | None:
    if not text or not _recovers_leaks(context):
        return None
    try:
        leak = within_budget(len(text), search, text, context.offered.names, *options)
    except OverBudget:
        return None
    for call in leak.calls if leak else ():
        call.id = call.id or new_id()
    return leak


def _recovers_leaks(context: Context) -> bool:
    return context.offers_tools and context.settings.recover_calls != "off" and not context.forbids_calls


def _recovers_bare_calls(context: Context) -> bool:
    """Those that have no markup."""
    return context.settings.recover_calls == "all" and not context.prompt.wants_json


def _only_tool(context: Context) -> OfferedTool | None:
    """The one tool that the reply must call, if a text may be taken for its arguments."""
    if not context.forces_a_call or context.settings.recover_calls != "all":
        return None
    offered, choice = context.offered, context.prompt.tool_choice
    permitted = [tool for tool in offered.by_name.values() if choice.permits(tool, offered)]
    return permitted[0] if len(permitted) == 1 and permitted[0].schema is not None else None

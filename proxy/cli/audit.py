"""`toolmend audit`: what policies would have done in recorded conversations."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer

from proxy.cli.output import BAD_INPUT, AsJson, fail, print_json, print_table, say, tell
from proxy.cli.tools import ToolFiles, read_sources

_MAX_NAMED_LINES = 20
_SHORT_BYTES = 2**20


def audit(
    files: Annotated[list[Path], typer.Argument(help="JSONL, each line with `messages`; - reads standard input.")],
    tool: ToolFiles,
    examples: Annotated[int, typer.Option(min=0, help="How many to show for each rule.")] = 3,
    as_json: AsJson = False,
) -> None:
    """Try policies on recorded conversations. Sends nothing. Exits 2 if a line can't be read.

    Example: toolmend audit chats.jsonl --tool refund.yaml
    """
    from rich.console import Console
    from rich.progress import Progress

    from proxy.audit.auditor import Auditor
    from proxy.audit.lines import Line, lines_of, oldest_first
    from proxy.audit.recordings import read_recording

    auditor = Auditor([found for _, found in read_sources(tool)], examples)
    try:
        size = sum(path.stat().st_size for path in files if str(path) != "-")
        unreadable: list[dict[str, Any]] = []
        unreadable_count = 0
        console = Console(stderr=True)
        with Progress(console=console, transient=True, disable=size < _SHORT_BYTES or not console.is_terminal) as bar:

            def with_progress(doing: str, lines: Iterator[Line]) -> Iterator[Line]:
                task = bar.add_task(doing, total=size)
                for line in lines:
                    yield line
                    bar.advance(task, len(line.data))

            lines = lines_of(files)
            if auditor.has_limits:
                lines = oldest_first(with_progress("Sorting", lines))
            for path, number, line in with_progress("Auditing", lines):
                try:
                    recording = read_recording(line)
                except ValueError as error:
                    unreadable_count += 1
                    if len(unreadable) < _MAX_NAMED_LINES:
                        unreadable.append({"file": str(path), "line": number, "message": str(error)})
                    continue
                if recording:
                    auditor.add(recording, str(path), number)
    except OSError as error:
        fail(f"{error.filename or 'a temporary file'}: {error.strerror}", status=BAD_INPUT)

    report: dict[str, Any] = auditor.report() | {"unreadable": unreadable, "unreadable_total": unreadable_count}
    if report["totals"]["conversations"]:
        (print_json if as_json else _print_report)(report)
    tell(*(f"{problem['file']}: line {problem['line']}: {problem['message']}" for problem in unreadable))
    if unreadable_count > len(unreadable):
        tell(f"and {unreadable_count - len(unreadable)} more lines can't be read")
    if not (unreadable or report["totals"]["conversations"]):
        fail(f"{', '.join(map(str, files))}: holds no conversations", status=BAD_INPUT)
    raise typer.Exit(BAD_INPUT if unreadable else 0)


def _print_report(report: dict[str, Any]) -> None:
    totals, rules = report["totals"], report["rules"]
    say(
        "Conversations: {conversations:,}. With a call that would be stopped: {conversations_stopped:,}.".format(
            **totals
        )
    )
    say("Calls: {calls:,}. Denied: {denied:,}. Held: {held:,}. Asked again: {asked_again:,}.".format(**totals))
    if rules:
        say()
        columns = ("policy", "rule", "passed", "denied", "held", "asked_again", "conversations")
        headings = ("Policy", "Rule", ">Passed", ">Denied", ">Held", ">Asked again", ">In conversations")
        print_table(headings, ([rule[name] for name in columns] for rule in rules))
    for rule in rules:
        if rule["examples"]:
            say(f"\n{rule['rule']} of {rule['policy']}")
        for one in rule["examples"]:
            say(_one_line("  {file}:{line}, messages[{message_index}]: {tool} {arguments}".format(**one)))
            say(_one_line(f"    {one['result'].replace('_', ' ')}: {one['reason']}"))
    for note in report["notes"]:
        say(f"\n{note}")


def _one_line(text: str) -> str:
    return text.replace("\n", " ")

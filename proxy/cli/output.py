"""Tables for people, JSON for scripts, and errors for both."""

import json
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NoReturn

import typer
from rich import box
from rich.console import Console, JustifyMethod
from rich.table import Table
from rich.text import Text

from tool_registry.errors import InvalidDocument, RegistryError

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON, for scripts.")]

BAD_INPUT = 2
_WIDTH_OF_A_PIPE = 200


def harmless(value: Any) -> str:
    """Text from a model or a file must not drive the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in str(value))


def say(text: str = "") -> None:
    print(harmless(text))


def print_json(value: Any) -> None:
    print(harmless_json(value))


def harmless_json(value: Any) -> str:
    text = json.dumps(value, indent=2, ensure_ascii=False)
    return text if text.replace("\n", "").isprintable() else json.dumps(value, indent=2)


def print_table(headings: Iterable[str], rows: Iterable[Iterable[Any]], *, ruled: bool = False) -> None:
    """A heading that starts with `>` makes a column of figures."""
    table = Table(box=box.ROUNDED if ruled else box.SIMPLE_HEAD, show_lines=ruled, show_edge=ruled, pad_edge=ruled)
    for heading in headings:
        justify: JustifyMethod = "right" if heading.startswith(">") else "left"
        table.add_column(heading.removeprefix(">"), justify=justify, overflow="fold")
    for row in rows:
        table.add_row(*map(_cell, row))
    fit_the_screen = ruled or sys.stdout.isatty()
    Console(width=None if fit_the_screen else _WIDTH_OF_A_PIPE).print(table)


def _cell(value: Any) -> Text:
    return Text() if value is None else Text(harmless(value))


def tell(*lines: str) -> None:
    for line in lines:
        print(f"toolmend: {harmless(line)}", file=sys.stderr)


def fail(*lines: str, status: int = 1) -> NoReturn:
    tell(*lines)
    raise typer.Exit(status)


@contextmanager
def reporting_errors() -> Iterator[None]:
    try:
        yield
    except InvalidDocument as error:
        fail(*(f"{place}: {reason}" if place else reason for place, reason in error.problems), status=BAD_INPUT)
    except RegistryError as error:
        fail(str(error))

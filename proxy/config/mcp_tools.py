"""Asks a live MCP server for its tools, through the official SDK."""

import asyncio
import logging
import os
import shlex
from typing import Any

from tool_registry.errors import InvalidDocument
from tool_registry.forms import read_tools
from tool_registry.tool import Tool

# `npx` and `uvx` may first have to download the server.
_WAIT_SECONDS = 120
_MAX_PAGES = 1000


def tools_of_server(command: str, wait_seconds: float = _WAIT_SECONDS) -> list[Tool]:
    """Starts the command, with no shell, and speaks to it over stdio."""
    try:
        return read_tools(_listed(command, wait_seconds))
    except InvalidDocument as error:
        # Not named by the command, whose arguments may hold a password.
        raise error.inside("--mcp") from error


def _listed(command: str, wait_seconds: float) -> list[dict[str, Any]]:
    try:
        return asyncio.run(asyncio.wait_for(_ask(_words(command)), wait_seconds))
    except ImportError:
        reason = "needs toolmend's `mcp` extra"
    except TimeoutError:
        reason = f"the server did not list its tools within {wait_seconds:g} s"
    except OSError as error:
        reason = f"can't start {error.filename}: {error.strerror}"
    except InvalidDocument:
        raise
    except Exception as error:  # the SDK raises many kinds, most of them in groups
        reason = f"the command did not answer as an MCP server over stdio: {_first_cause(error)}"
    raise InvalidDocument([("", reason)])


def _words(command: str) -> list[str]:
    try:
        words = shlex.split(command)
    except ValueError as error:
        raise InvalidDocument([("", f"the command can't be read: {error}")]) from error
    if not words:
        raise InvalidDocument([("", "the command is empty")])
    return words


async def _ask(words: list[str]) -> list[dict[str, Any]]:
    from mcp import Client, StdioServerParameters

    # The SDK would print a traceback for each stray line of the server's output.
    logging.getLogger("mcp").addHandler(logging.NullHandler())
    # Servers take their settings from variables, but have no use for toolmend's admin token.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("TOOLMEND_")}
    tools, cursor = [], None
    async with Client(StdioServerParameters(command=words[0], args=words[1:], env=variables)) as client:
        for _ in range(_MAX_PAGES):
            page = await client.list_tools(cursor=cursor)
            tools += page.tools
            cursor = page.next_cursor
            if not cursor:
                return [{"name": t.name, "description": t.description, "parameters": t.input_schema} for t in tools]
    raise InvalidDocument([("", f"the server's list goes on for more than {_MAX_PAGES} pages")])


def _first_cause(error: BaseException) -> str:
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    return str(error) or type(error).__name__

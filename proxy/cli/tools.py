"""`toolmend tools …`: the registry of a running server."""

import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any
from urllib.parse import quote

import typer

from proxy.cli.output import BAD_INPUT, AsJson, fail, print_json, print_table, reporting_errors, say, tell
from proxy.cli.remote import DEFAULT_SERVER, App, Remote, Server, Token

app = typer.Typer(
    help="Manage the tools of a running server.\n\nExample: toolmend tools put refund.yaml", no_args_is_help=True
)

_SOURCES_HELP = (
    "YAML or JSON files, folders, or a Pydantic model as module:Class. "
    "That is imported from the current folder, in toolmend's own environment."
)
Sources = Annotated[list[Path], typer.Argument(help=_SOURCES_HELP)]
OptionalSources = Annotated[list[Path] | None, typer.Argument(help=_SOURCES_HELP, show_default=False)]
ToolFiles = Annotated[list[Path], typer.Option(metavar="PATH", help="A tool file or folder. May be repeated.")]
Mcp = Annotated[str | None, typer.Option(metavar="COMMAND", help="Start this MCP server, and read its tools.")]
IfMatch = Annotated[int | None, typer.Option(min=1, help="Write only if the tool is still at this version.")]
_FROM_MCP = "--mcp"
_DOCUMENT = ("name", "match", "description", "parameters", "policy")


def read_sources(sources: list[Path]) -> list[tuple[str, Any]]:
    from proxy.config.tool_files import load_tools

    with reporting_errors():
        found = load_tools(sources, models=True) or fail("found no tool files", status=BAD_INPUT)
    return [(source, _without_model(tool)) for source, tool in found]


def _without_model(tool: Any) -> Any:
    from tool_registry.model_tool import ModelTool

    if not isinstance(tool, ModelTool):
        return tool
    if tool.validators:
        tell(
            f"{tool.name}: a server can't run validators, so these are left out: {', '.join(tool.validators)}. "
            "Write them as rules, or use toolmend.wrap, which runs them."
        )
    return tool.without_model()


def read_all(sources: list[Path] | None, mcp: str | None) -> list[tuple[str, Any]]:
    from proxy.config.mcp_tools import tools_of_server

    if mcp is None:
        return read_sources(sources or fail("name a file, a folder, module:Class or --mcp COMMAND", status=BAD_INPUT))
    found = read_sources(sources) if sources else []
    with reporting_errors():
        served = tools_of_server(mcp)
    written_out = {tool.name for _, tool in found}
    return found + [(_FROM_MCP, tool) for tool in served if tool.name not in written_out]


def _read_named(sources: list[Path], mcp: str | None, name: str) -> list[tuple[str, Any]]:
    from proxy.config.model_tools import names_a_model, tool_of_model

    if mcp is not None or len(sources) != 1 or not names_a_model(sources[0]):
        fail("--name names the tool of one module:Class, and takes no other source", status=BAD_INPUT)
    with reporting_errors():
        return [(str(sources[0]), _without_model(tool_of_model(str(sources[0]), name)))]


def _documents(found: list[tuple[str, Any]], remote: Remote) -> list[dict[str, Any]]:
    """An MCP server knows nothing of policies, so to read it again must not take a tool's policy away."""
    documents = {tool.name: tool.document() for _, tool in found}
    served = {tool.name for source, tool in found if source == _FROM_MCP}
    for present in remote.call("GET", "tools")["data"] if served else ():
        if present["name"] in served:
            documents[present["name"]] |= {key: present[key] for key in ("match", "policy") if key in present}
    return list(documents.values())


def _text_of(source: str, tool: Any) -> bytes | None:
    """The file, if it is just that tool and has comments or notes for the server to keep."""
    from proxy.config.documents import read_document
    from proxy.config.tool_text import text_of
    from tool_registry.errors import InvalidDocument
    from tool_registry.forms import read_tool

    with suppress(OSError, InvalidDocument):
        text = Path(source).read_bytes()
        if read_tool(read_document(text)) == tool and text_of(text).matters:
            return text
    return None


@app.command()
def put(
    sources: OptionalSources = None,
    mcp: Mcp = None,
    name: Annotated[str | None, typer.Option(help="The name of a Pydantic model's tool.")] = None,
    if_match: IfMatch = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Register tools. If one is bad, none is written.

    Example: toolmend tools put refund.yaml --app shop
    """
    remote = Remote(server, token, app)
    found = read_all(sources, mcp) if name is None else _read_named(sources or [], mcp, name)
    if mcp is None and len(found) == 1 and (text := _text_of(*found[0])):
        written = [remote.call("PUT", f"tools/{found[0][1].name}", text, if_match)]
    else:
        written = remote.call("PUT", "tools", _documents(found, remote), if_match)["data"]
    if as_json:
        print_json({"data": written})
        return
    rows = [(tool["name"], tool["version"], tool["write"], len(tool["warnings"])) for tool in written]
    print_table(("Tool", ">Version", "Result", ">Warnings"), rows)
    if any(tool["warnings"] for tool in written):
        say("\n`toolmend lint` explains the warnings.")


@app.command("list")
def list_tools(app: App = None, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False) -> None:
    """List the registered tools.

    Example: toolmend tools list --app shop
    """
    answer = Remote(server, token, app).call("GET", "tools")
    if as_json:
        print_json(answer)
    elif not answer["data"]:
        say("No tools are registered. Add some with `toolmend tools put FILE`.")
    else:
        rows = [
            (tool["name"], tool["version"] or "file", _moment(tool["updated_at"]), tool.get("description", "")[:80])
            for tool in answer["data"]
        ]
        print_table(("Tool", ">Version", "Updated (UTC)", "Description"), rows)


@app.command()
def get(
    name: str, app: App = None, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False
) -> None:
    """Print a tool as YAML that `put` takes back.

    Example: toolmend tools get refund > refund.yaml
    """
    from ruamel.yaml import YAML

    tool = Remote(server, token, app).call("GET", _path(name))
    if as_json:
        print_json(tool)
    else:
        say(f"# version {tool['version']}" if tool["version"] else "# declared in a file")
        YAML().dump({key: tool[key] for key in _DOCUMENT if key in tool}, sys.stdout)


@app.command()
def delete(
    name: str,
    if_match: IfMatch = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Delete a tool. Its history stays, so a rollback brings it back.

    Example: toolmend tools delete refund --if-match 3
    """
    Remote(server, token, app).call("DELETE", _path(name), if_match=if_match)
    if as_json:
        print_json({"name": name, "deleted": True})
    else:
        say(f"Deleted {name}.")


@app.command()
def history(
    name: str, app: App = None, server: Server = DEFAULT_SERVER, token: Token = None, as_json: AsJson = False
) -> None:
    """List a tool's versions.

    Example: toolmend tools history refund
    """
    answer = Remote(server, token, app).call("GET", f"{_path(name)}/versions")
    if as_json:
        print_json(answer)
        return
    versions = answer["data"]
    rows = [
        (v["version"], _moment(v["updated_at"]), v.get("author"), _change(before, v))
        for before, v in zip([None, *versions], versions, strict=False)
    ]
    print_table((">Version", "Written (UTC)", "Author", "Change"), rows)


@app.command()
def rollback(
    name: str,
    version: int,
    if_match: IfMatch = None,
    app: App = None,
    server: Server = DEFAULT_SERVER,
    token: Token = None,
    as_json: AsJson = False,
) -> None:
    """Make a new version with the content of an old one.

    Example: toolmend tools rollback refund 2
    """
    tool = Remote(server, token, app).call("POST", f"{_path(name)}/rollback", {"version": version}, if_match)
    if as_json:
        print_json(tool)
    else:
        say(f"{name} is at version {tool['version']}, with the content of version {version}.")


def _path(name: str) -> str:
    if not name.strip("."):
        fail(f"there is no tool {name!r}")
    return f"tools/{quote(name, safe='')}"


def _moment(iso: str | None) -> str:
    return (iso or "")[:19].replace("T", " ")


def _change(before: Any, after: Any) -> str:
    if after["deleted"]:
        return "deleted"
    if not before or before["deleted"]:
        return "created"
    return ", ".join(key for key in _DOCUMENT if before.get(key) != after.get(key)) or "none"

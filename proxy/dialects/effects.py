"""Whether a request that ended in a 500 may go up again. The provider may have run a tool of its own by then."""

from proxy.dialects.base import Request
from proxy.dialects.envelope import objects, text_at

# The beginnings of tools' types. Anthropic's tools of the app's own have none.
_RUN_BY_THE_APP = ("function", "custom", "namespace", "local_shell", "apply_patch", "computer", "bash_", "text_editor_")
_ONLY_READ = ("web_search", "tool_search", "file_search")
# These bring tools, or keep what the request adds, without a word in `tools`.
UNLISTED_TOOLS = ("mcp_servers", "prompt", "conversation", "web_search_options")


def may_be_repeated(request: Request, *, names_a_fault: bool) -> bool:
    """An error that names a fault of the request most likely came before any tool ran. A search may then run again."""
    if any(request.get(key) is not None for key in UNLISTED_TOOLS):
        return False
    safe = _RUN_BY_THE_APP + _ONLY_READ if names_a_fault else _RUN_BY_THE_APP
    kinds = [text_at(tool, "type") for tool in objects(request.get("tools"))]
    return all(not kind or kind.startswith(safe) for kind in kinds)

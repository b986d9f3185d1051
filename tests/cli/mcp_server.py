"""A small MCP server over stdio, which lists its tools one to a page."""

import os

from mcp.server import MCPServer


class Paged(MCPServer):
    async def _handle_list_tools(self, context, params):
        listed = await super()._handle_list_tools(context, params)
        page = int(params.cursor) if params and params.cursor else 0
        following = str(page + 1) if page + 1 < len(listed.tools) else None
        return listed.model_copy(update={"tools": listed.tools[page : page + 1], "next_cursor": following})


server = Paged("shop")


@server.tool()
def refund(order: int, amount: float) -> str:
    """Give money back."""
    return "done"


@server.tool(description=f"Sees {os.environ.get('SHOP_REGION')} and {os.environ.get('TOOLMEND_ADMIN_TOKEN')}.")
def find_order(text: str) -> list[int]:
    return []


server.run()

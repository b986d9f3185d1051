"""A call whose check keeps a spare process busy."""

from tests.support.script import call
from tests.support.tools import tool

BACKTRACKING_TOOL = tool("f", v={"type": "string", "pattern": "^(a|aa)+$"}, text="string")
# Its allowance is half a minute, so no test sees the end of it.
RUNAWAY_CALL = call("f", v="a" * 80 + "!", text="x" * 4_000_000)

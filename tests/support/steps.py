"""The core's steps one by one, for tests that have to get between them."""

from proxy.core.checker import Checker
from proxy.core.model.history import History
from proxy.core.model.prompt import OfferedTool, OfferedTools, Prompt
from proxy.core.model.reply import Call, Reply, Turn, new_id
from proxy.core.model.settings import CheckSettings
from tool_registry.apps import Registration
from tool_registry.catalog import Catalog
from tool_registry.forms import read_tool


def checked(policies, *calls, caller=None):
    """A turn with those calls, each to an offered tool that takes any arguments, and its context.

    A dot in a name follows its namespace.
    """
    catalog = Catalog({document["name"]: Registration(read_tool(document)) for document in policies})
    checker = Checker(catalog, CheckSettings())
    turn = Turn("", [], "calls")
    for made in calls:
        namespace, _, name = made.name.rpartition(".")
        turn.calls.append(Call(name, made.arguments, new_id(), namespace))
    offered = OfferedTools(OfferedTool(made.name, b"{}", made.namespace) for made in turn.calls)
    context = checker.context_for(Prompt(offered, History))
    context.caller = caller
    return checker.check(Reply([turn]), context)[0], context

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
    """A turn with those calls, each to a tool that is offered with no schema, and its context."""
    catalog = Catalog({document["name"]: Registration(read_tool(document)) for document in policies})
    checker = Checker(catalog, CheckSettings())
    context = checker.context_for(Prompt(OfferedTools(OfferedTool(made.name, b"{}") for made in calls), History))
    context.caller = caller
    turn = Turn("", [Call(made.name, made.arguments, new_id()) for made in calls], "calls")
    return checker.check(Reply([turn]), context)[0], context

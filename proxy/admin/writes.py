"""The one way for a route to write: in the caller's name, and with a line in the log."""

from typing import Annotated

from fastapi import Depends

from proxy.admin.context import Context
from proxy.admin.guard import Who
from proxy.observe.logs import log
from tool_registry.editor import Editor
from tool_registry.storage.history import APP_SETTINGS, KILL_SWITCH, Version

# What an entry is called when it is written, and when it is deleted.
_OF_AN_APP = {APP_SETTINGS: ("put_app", "delete_app"), KILL_SWITCH: ("switch_off", "switch_on")}
_OF_A_TOOL = ("put_tool", "delete_tool")


async def _editor(admin: Context, caller: Who) -> Editor:
    return Editor(admin.registry, caller.name, _log_write, may_add_checks=caller.is_operator)


def _log_write(entry: Version) -> None:
    written, deleted = _OF_AN_APP.get(entry.name, _OF_A_TOOL)
    fields = {"author": entry.author, "action": deleted if entry.document is None else written, "app": entry.app}
    if entry.name not in _OF_AN_APP:
        fields["tool"] = entry.name
    log.info("admin_write", extra={"fields": fields | {"version": entry.version}})


Editing = Annotated[Editor, Depends(_editor)]

"""The journal, and what it teaches."""

from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response

from proxy.admin.context import Context, IfMatch, JsonResponse, versioned
from proxy.admin.guard import AppFilter
from proxy.admin.tools import written_tool
from proxy.admin.writes import Editing
from proxy.errors import ProxyError
from proxy.journal.calls import CallFilter, page_of_calls
from proxy.journal.rule_stats import rule_stats
from proxy.journal.stats import Window, stats
from proxy.journal.suggestions import suggestions
from proxy.repair.findings import Outcome
from tool_registry.apps import FILE_VERSION
from tool_registry.errors import NotFound

router = APIRouter(tags=["journal"])

# PostgreSQL refuses a NUL in a query, and no journalled name holds one.
Name = Annotated[str | None, Query(max_length=256, pattern=r"^[^\x00]*$")]


def _window(
    admin: Context,
    app: AppFilter,
    days: Annotated[float | None, Query(gt=0, le=36500, description="By default, all that is kept.")] = None,
    tool: Name = None,
    model: Name = None,
) -> Window:
    return Window(days or admin.settings.journal_days, app, tool, model)


Period = Annotated[Window, Depends(_window)]


@router.get("/calls")
def list_calls(
    admin: Context,
    app: AppFilter,
    id: Annotated[Name, Query(description="A response's x-toolmend-id.")] = None,
    trace_id: Annotated[Name, Query(description="The 32 hex digits in a request's traceparent.")] = None,
    tool: Name = None,
    model: Name = None,
    api: Name = None,
    mode: Name = None,
    outcome: Outcome | None = None,
    since: datetime | None = None,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The `next` of the previous page.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> Response:
    """Newest first."""
    wanted = CallFilter(id, app, tool, model, outcome, api, mode, trace_id and trace_id.lower())
    start = since.replace(tzinfo=since.tzinfo or UTC).timestamp() if since else None
    return JsonResponse(page_of_calls(admin.database, wanted, limit=limit, before=before, since=start))


@router.get("/stats")
def get_stats(admin: Context, window: Period) -> Response:
    """How calls ended: in all, by hour, by tool and version, by model, by field and by rule."""
    return JsonResponse(stats(admin.database, window) | rule_stats(admin.database, admin.current_registry(), window))


@router.get("/suggestions")
def list_suggestions(admin: Context, window: Period) -> Response:
    found = suggestions(admin.database, admin.current_registry(), admin.settings, window)
    return JsonResponse({"data": [suggestion.shown for suggestion in found]})


@router.post("/suggestions/{id}/apply")
def apply_suggestion(admin: Context, editor: Editing, id: str, window: Period, if_match: IfMatch = None) -> Response:
    """Makes a new version of the tool, which can be rolled back. Send the query that listed the suggestion."""
    for suggestion in suggestions(admin.database, admin.current_registry(), admin.settings, window):
        if suggestion.shown["id"] == id:
            if suggestion.document is None:
                raise ProxyError(409, "advice_only", "this suggestion is advice: it has no change to apply")
            app, based_on = suggestion.shown["app"], suggestion.shown["tool_version"] or FILE_VERSION
            written = editor.revise_tool(app, suggestion.document, based_on, if_match)
            return versioned(written_tool(suggestion.document, written, app), written.version)
    raise NotFound("there is no such suggestion; it may have been applied, or the evidence has changed")

"""What the journal teaches."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from proxy.admin.context import Context, IfMatch, JsonResponse, versioned
from proxy.admin.guard import FOR_ANY_APP, AppFilter
from proxy.admin.periods import Period
from proxy.admin.tools import written_tool
from proxy.admin.writes import Editing
from proxy.config.tool_text import edited, says_more
from proxy.errors import ProxyError
from proxy.journal.names import known_names
from proxy.journal.rule_stats import rule_stats
from proxy.journal.schemas import schema_text
from proxy.journal.stats import stats
from proxy.journal.suggestions import suggestions
from proxy.journal.vocabulary import vocabulary
from proxy.times import iso
from tool_registry.apps import FILE_VERSION
from tool_registry.errors import NotFound

router = APIRouter(tags=["journal"])


@router.get("/stats")
def get_stats(
    admin: Context, window: Period, limit: Annotated[int, Query(ge=1, le=10_000, description="Of fields.")] = 200
) -> Response:
    """How calls ended: in all, by hour, by tool and version, by model, by field and by rule."""
    of_rules = rule_stats(admin.database, admin.current_registry(), window)
    return JsonResponse(stats(admin.database, window, limit) | of_rules)


@router.get("/names")
def get_names(admin: Context, app: AppFilter) -> Response:
    """The tools, models and fields that the journal knows, and whether it holds any call at all."""
    registry = admin.current_registry()
    apps = [registry.app(app)] if app is not None else list(registry.apps.values())
    settings = admin.settings.of_app(apps[0].settings if app is not None else {})
    names = known_names(admin.database, app, {name for found in apps for name in found.tools})
    return JsonResponse(names | {"journal": settings.journal, "journal_days": admin.settings.journal_days})


@router.get("/schemas/{version}")
def get_schema(admin: Context, app: AppFilter, version: Annotated[str, Path(pattern="^[0-9a-f]{12}$")]) -> Response:
    """A schema that requests offered, by its `schema_version`. It is kept with `--journal values`."""
    return JsonResponse({"schema_version": version, "text": schema_text(admin.database, app, version)})


@router.get("/vocabulary", dependencies=[FOR_ANY_APP])
def get_vocabulary() -> Response:
    """Outcomes, repairs and the journal's other names, each with a line of explanation."""
    return JsonResponse(vocabulary())


@router.get("/suggestions")
def list_suggestions(admin: Context, window: Period) -> Response:
    found = suggestions(admin.database, admin.current_registry(), admin.settings, window)
    return JsonResponse(
        {"data": [suggestion.shown for suggestion in found if not suggestion.is_applied], "since": iso(window.since)}
    )


@router.post("/suggestions/{id}/apply")
def apply_suggestion(admin: Context, editor: Editing, id: str, window: Period, if_match: IfMatch = None) -> Response:
    """Makes a new version of the tool, which can be rolled back. Send the query that listed the suggestion."""
    for suggestion in suggestions(admin.database, admin.current_registry(), admin.settings, window):
        if suggestion.shown["id"] == id and not suggestion.is_applied:
            if suggestion.document is None:
                raise ProxyError(409, "advice_only", "this suggestion is advice: it has no change to apply")
            app, based_on = suggestion.shown["app"], suggestion.shown["tool_version"] or FILE_VERSION
            before = admin.registry.versions(app, suggestion.document.name)[0].text if based_on else None
            text = edited(before, suggestion.shown["change"], suggestion.document) if before else None
            if before and text is None and says_more(before):
                raise ProxyError(
                    409, "comments_would_be_lost", "the tool's comments would be lost; make the change in the editor"
                )
            written = editor.revise_tool(app, suggestion.document, based_on, if_match, text)
            return versioned(written_tool(suggestion.document, written, app), written.version)
    raise NotFound("there is no such suggestion; it may have been applied, or the evidence has changed")

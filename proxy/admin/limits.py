"""What limits have used."""

from typing import Annotated

from fastapi import APIRouter, Path, Query, Response

from proxy.admin.context import Context, JsonResponse
from proxy.admin.guard import FOR_ANY_APP, AppFilter, AppName, Who
from proxy.admin.periods import Name
from proxy.ledger import limits
from proxy.observe.logs import log

router = APIRouter(prefix="/limits", tags=["limits"])

_Most = Annotated[int, Query(ge=1, le=1000)]


@router.get("")
def list_limits(admin: Context, app: AppFilter, per: Name = None, limit: _Most = 100) -> Response:
    """Each limit, and how much each share has used of it. `limit` is of the shares, which come fullest first."""
    registry = admin.current_registry()
    apps = list(registry.apps.values()) if app is None else [registry.app(app)]
    return JsonResponse({"data": limits.usage(admin.database, apps, per, limit)})


@router.get("/{policy}/{name}/entries")
def list_entries(
    admin: Context,
    app: AppName,
    policy: str,
    name: str,
    per: Name = None,
    limit: _Most = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The `next` of the page before.")] = None,
) -> Response:
    """The calls that a limit counts now, the newest first."""
    found = admin.current_registry().app(app)
    return JsonResponse(limits.entries(admin.database, found, policy, name, per, limit, before))


@router.post("/entries/{id}/release", dependencies=[FOR_ANY_APP])
def release_entry(admin: Context, caller: Who, id: Annotated[int, Path(ge=0, lt=2**63)]) -> Response:
    """For a call that the app got and did not carry out. The entry stays on record, and no longer counts."""
    entry = limits.release(admin.database, id, caller.name, caller.may_see)
    fields = {"author": caller.name, "action": "release", "app": entry["app"], "entry": id}
    log.info("admin_write", extra={"fields": fields})
    return JsonResponse(entry)

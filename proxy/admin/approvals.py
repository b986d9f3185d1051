"""Calls that wait for a person."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from pydantic import Field, ValidationError

from proxy.admin.context import Admin, Context, Document, JsonResponse
from proxy.admin.guard import FOR_ANY_APP, AppFilter, AppName, Caller, Who
from proxy.ledger import approvals
from proxy.ledger.secrets import stored_secret
from proxy.observe.logs import log
from tool_registry import policy
from tool_registry.errors import InvalidDocument

router = APIRouter(tags=["approvals"])


class _Decision(policy.Document):
    note: Annotated[str, Field(max_length=1000, pattern=r"^[^\x00]*$")] | None = None


@router.get("/approvals")
def list_approvals(
    admin: Context,
    app: AppFilter,
    status: Literal["waiting", "approved", "refused", "used", "expired", "decided", "all"] = "waiting",
    limit: Annotated[int, Query(ge=1, le=1000)] = 100,
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The `next` of the page before.")] = None,
) -> Response:
    """By default those that wait. The newest first."""
    found = approvals.page(admin.database, app, status, limit, before)
    if app is not None and not found["total"]:
        admin.current_registry().app(app)  # or a misspelt name would read as "nothing waits"
    return JsonResponse(found)


@router.get("/approvals/{id}", dependencies=[FOR_ANY_APP])
def get_approval(admin: Context, caller: Who, id: str) -> Response:
    return JsonResponse(approvals.get(admin.database, id, caller.may_see))


@router.post("/approvals/{id}/approve", dependencies=[FOR_ANY_APP])
def approve(admin: Context, caller: Who, id: str, document: Document) -> Response:
    """Lets that very call through, once. A body may have a `note` for the record. The first decision stands."""
    return _decide(admin, caller, id, "approved", document)


@router.post("/approvals/{id}/refuse", dependencies=[FOR_ANY_APP])
def refuse(admin: Context, caller: Who, id: str, document: Document) -> Response:
    """Denies that very call until the decision expires. A body may have a `note` for the record."""
    return _decide(admin, caller, id, "refused", document)


@router.get("/signing-secret")
def get_signing_secret(admin: Context, app: AppName) -> Response:
    """What signs the app's checks and webhooks. It is null where --signing-secret gives one, which is never shown."""
    admin.current_registry().app(app)
    secret = None if admin.settings.signing_secret else stored_secret(admin.database, app)
    return JsonResponse({"app": app, "secret": secret}, headers={"cache-control": "no-store"})


def _decide(admin: Admin, caller: Caller, id: str, status: approvals.Status, document: object) -> Response:
    try:
        note = _Decision.model_validate(document or {}).note
    except ValidationError as error:
        raise InvalidDocument.from_pydantic(error) from error
    approval, is_first = approvals.decide(admin.database, id, status, caller.name, note, caller.may_see)
    if is_first:
        admin.metrics.approvals(approval["app"], approval["policy"], approval["rule"], status).inc()
        fields = {"author": caller.name, "action": "approve" if status == "approved" else "refuse"}
        log.info("admin_write", extra={"fields": fields | {"app": approval["app"], "approval": id}})
    return JsonResponse(approval)

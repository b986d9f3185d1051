"""The journal's calls, and the filters that find them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Path, Query, Response

from proxy.admin.context import Admin, Context, JsonResponse
from proxy.admin.guard import AppFilter, Who
from proxy.admin.periods import Days, IsAnswer, Name, Period, timestamp
from proxy.core.model.findings import Kind
from proxy.journal.calls import page_of_calls
from proxy.journal.cases import case_of
from proxy.journal.filters import CallFilter
from proxy.journal.groups import GROUPS, OUTCOMES
from proxy.journal.suggestions import suggestions
from proxy.journal.turn_marks import FLAGS, RESULTS
from proxy.journal.turn_stats import members_of
from proxy.journal.window import Window
from tool_registry.errors import InvalidDocument, NotFound
from tool_registry.storage.database import Database

router = APIRouter(prefix="/calls", tags=["journal"])

_TRACE_ID_LENGTH = 32
_Evidence = Literal["calls", "corrections", "examined", "saved"]


@dataclass(frozen=True)
class _Filters:
    period: Period
    app: AppFilter
    trace_id: Annotated[Name, Query(description="The 32 hex digits in a request's traceparent.")] = None
    tool: Name = None
    model: Name = None
    tool_contains: Name = None
    model_contains: Name = None
    api: Name = None
    mode: Name = None
    answer: IsAnswer = None
    outcome: Annotated[list[str] | None, Query(description="Several, with commas; also lost and rejected.")] = None
    tool_version: Annotated[
        str | None, Query(pattern=r"^[0-9]{1,9}(,[0-9]{1,9}){0,99}$", description="Several, with commas. 0 is none.")
    ] = None
    days: Days = None
    since: datetime | None = None
    until: datetime | None = None
    field: Annotated[Name, Query(description="Of a fault or repair. Empty for the call as a whole.")] = None
    kind: Kind | None = None
    finding: Annotated[Literal["fault", "repair"] | None, Query(description="What field and kind are of.")] = None
    any_attempt: Annotated[bool, Query(description="Field and kind are otherwise of the first attempt.")] = False
    rule: Annotated[Name, Query(description="A rule that any try broke, unless rule_result says otherwise.")] = None
    policy: Annotated[Name, Query(description="A registered name: that of the rule, or of any that applied.")] = None
    rule_result: Literal["held", "broken", "broken_in_shadow", "any"] | None = None
    schema_version: Annotated[Name, Query(description="Of the schema in the request.")] = None
    turn: Annotated[Name, Query(description="A row for each turn that ended so. Several, with commas; or any.")] = None
    offered: Annotated[Name, Query(description="A tool that the turn offered.")] = None
    offered_version: Annotated[Name, Query(description="The version of its schema.")] = None
    result: Annotated[Literal["failed", "repeated"] | None, Query(description="Calls that came to nothing.")] = None
    repair: Name = None
    retried: Annotated[bool, Query(description="Only calls that were asked for again.")] = False
    counted: Annotated[bool, Query(description="As /admin/stats counts: first replies, under capped names.")] = False

    def wanted(self, database: Database) -> CallFilter:
        read: dict[str, Any] = {
            "trace_id": self.trace_id and self.trace_id.lower(),
            "outcomes": list(_outcomes(self.outcome or [])),
            "tool_versions": [int(version) for version in self.tool_version.split(",")] if self.tool_version else [],
            "since": max(self.period.since, timestamp(self.since) or 0) if self.days else timestamp(self.since),
            "until": timestamp(self.until),
            "turns": _turns(self.turn or ("any" if self.offered else "")),
        }
        if self.offered:
            with database.read() as connection:
                versions = {digest: tools.get(self.offered) for digest, tools in members_of(connection).items()}
            fitting = {digest for digest, version in versions.items() if version is not None}
            read["tool_sets"] = [digest for digest in fitting if self.offered_version in (None, versions[digest])]
        as_given = {name: value for name, value in vars(self).items() if name in CallFilter.__dataclass_fields__}
        return CallFilter(**as_given | read)


@router.get("")
def list_calls(
    admin: Context,
    caller: Who,
    filters: Annotated[_Filters, Depends()],
    id: Annotated[Name, Query(description="A response's x-toolmend-id, or a trace id. Filters don't apply.")] = None,
    suggestion: Annotated[Name, Query(description="The calls behind it, as its `queries` ask for them.")] = None,
    evidence: _Evidence = "calls",
    before: Annotated[int | None, Query(ge=0, lt=2**63, description="The `next` of the previous page.")] = None,
    limit: Annotated[int, Query(ge=1, le=1000)] = 50,
) -> Response:
    """Newest first."""
    if id is not None:
        wanted = _by_id(id, None if caller.is_operator else filters.app)
    elif suggestion is not None:
        numbers = _behind(suggestion, evidence, admin, filters.period)
        wanted = replace(filters.wanted(admin.database), numbers=numbers)
    else:
        wanted = filters.wanted(admin.database)
    return JsonResponse(page_of_calls(admin.database, wanted, limit=limit, before=before))


@router.get("/{number}/case")
def get_case(admin: Context, app: AppFilter, number: Annotated[int, Path(ge=0, lt=2**63)]) -> Response:
    """The call with this `number`, as YAML for `toolmend test`."""
    return JsonResponse({"text": case_of(admin.database, number, app)})


def _by_id(id: str, app: str | None) -> CallFilter:
    if len(id) == _TRACE_ID_LENGTH:
        return CallFilter(trace_id=id.lower(), app=app)
    return CallFilter(request_id=id, app=app)


def _behind(id: str, evidence: _Evidence, admin: Admin, window: Window) -> list[int]:
    for suggestion in suggestions(admin.database, admin.current_registry(), admin.settings, window):
        if suggestion.shown["id"] == id and evidence in suggestion.numbers:
            return suggestion.numbers[evidence]
    raise NotFound("there is no such suggestion; the evidence has changed")


def _outcomes(given: list[str]) -> Iterator[str]:
    for name in (name.strip() for names in given for name in names.split(",")):
        if name not in (*OUTCOMES, *GROUPS):
            raise InvalidDocument([("outcome", f"expected some of {', '.join([*OUTCOMES, *GROUPS])}")])
        yield from GROUPS.get(name, (name,))


def _turns(given: str) -> list[str]:
    names, known = [name.strip() for name in given.split(",") if name.strip()], ("any", *RESULTS, *FLAGS)
    if not set(names) <= set(known):
        raise InvalidDocument([("turn", f"expected some of {', '.join(known)}")])
    return names

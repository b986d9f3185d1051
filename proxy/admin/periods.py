"""The query parameters that choose a part of the journal."""

import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query

from proxy.admin.context import Context
from proxy.admin.guard import AppFilter
from proxy.journal.window import HOUR, Window, first_hour

# PostgreSQL refuses a NUL in a query, and no journalled name holds one.
Name = Annotated[str | None, Query(max_length=256, pattern=r"^[^\x00]*$")]
Days = Annotated[float | None, Query(gt=0, le=36500, description="In whole hours. By default, all that is kept.")]
IsAnswer = Annotated[bool | None, Query(description="Only structured answers, or only calls.")]


def timestamp(moment: datetime | None) -> float | None:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else None


def _window(
    admin: Context,
    app: AppFilter,
    days: Days = None,
    since: Annotated[datetime | None, Query(description="From the start of this time's hour.")] = None,
    tool: Name = None,
    model: Name = None,
    answer: IsAnswer = None,
) -> Window:
    start = min(timestamp(since) or 0, time.time() + HOUR)
    hour = max(first_hour(days, admin.settings.journal_days), int(start // HOUR))
    return Window(hour, app, tool, model, answer)


Period = Annotated[Window, Depends(_window)]

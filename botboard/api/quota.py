from typing import Annotated, Any

from botboard.api.acting import act
from botboard.api.listing import MORE, ListInput
from botboard.api.routing import Call, Json, Routes, Who
from botboard.api.workers import StaleAfter
from botboard.store.base import workers
from botboard.store.tasks import quota
from botboard.web.inputs import Input, about

route = Routes("quota")


class NewReport(Input, kw_only=True):
    report: Annotated[
        dict[str, Any], about("{schemaVersion, generatedAt, providers}, as its tool wrote it.", examples=[{}])
    ]


@route(
    "POST /api/quota as push",
    Who.TOKEN,
    "Report how much of each provider's quota is left.",
    {"report": quota.Report, "idempotent": bool},
    statuses=(201, 200),
)
async def push(call: Call, new: NewReport) -> Json:
    report, is_repeat = await act(call, None, lambda a: quota.push(a, new.report))
    call.status = 200 if is_repeat else 201
    return {"report": report, "idempotent": is_repeat}


class QuotaQuery(ListInput, kw_only=True):
    provider: Annotated[str, about("Only this provider's accounts.")] = ""
    account: Annotated[str, about("Only this account.")] = ""
    stale_after: StaleAfter = workers.STALE_AFTER


@route(
    "GET /api/quota as list_quota",
    Who.READ,
    "The newest observation of each provider account.",
    {"quota": list[quota.Quota]} | MORE,
)
async def list_quota(call: Call, query: QuotaQuery) -> Json:
    filters, cutoff = (query.provider, query.account), call.board.clock.now() - query.stale_after
    return await query.page(
        call, "quota", filters, ("", ""), lambda db, after: quota.listed(db, after, *filters, cutoff)
    )

"""Prometheus's text format. No label holds anything that a user wrote."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

from aiohttp import web

from botboard.api.routing import Call, Routes, Who
from botboard.core.database.health import Kind
from botboard.core.errors import Unavailable
from botboard.runtime.attention import COUNT_ALONE
from botboard.runtime.board import Board
from botboard.store.tasks.model import STATUSES
from botboard.store.views import metrics, stats
from botboard.web.replies import PRIVATE

if TYPE_CHECKING:
    from prometheus_client.metrics_core import Metric

route = Routes("metrics", administrative=True)


@dataclass(frozen=True)
class _Series:
    """A name that ends in _total is a counter. With a `label`, `value` has one figure for each of its values."""

    name: str
    help: str
    value: float | Mapping[str, float]
    label: str = ""


@route("GET /metrics as get", Who.READ, "Figures for Prometheus.", "text/plain")
async def get(call: Call) -> web.Response:
    stored: list[_Series] = []
    # A board that cannot read has the most to tell.
    with suppress(Unavailable):
        stored = await _stored(call.board)
    return web.Response(
        body=_exposition([*_of_the_process(call.board, can_read=bool(stored)), *stored]),
        headers={"Content-Type": "text/plain; version=0.0.4; charset=utf-8", **PRIVATE},
    )


async def _stored(board: Board) -> list[_Series]:
    db = board.db
    totals = await db.read(stats.get, board.presence.last_seen())
    stored, waiting = await db.search(metrics.get, board.presence.last_seen()), await board.attention(COUNT_ALONE)
    running = stored.turns.pop("running", 0)
    return [
        _Series("messages_total", "Messages stored.", totals["messages"]),
        _Series("agents", "Agents registered.", totals["agents"]),
        _Series("active_agents", "Agents seen in the last five minutes.", totals["active"]),
        _Series("tasks", "Tasks by status.", {status: stored.tasks.get(status, 0) for status in STATUSES}, "status"),
        _Series("waiting_offers", "Work that waits for a free bot.", stored.waiting_offers),
        _Series("waiting_work", "Work that further bots could take now.", stored.need.waiting_work),
        _Series("running_turns", "Runs of standby bots in progress.", running),
        _Series(
            "needed_bots", "Those, and the further bots that targets call for.", running + stored.need.further_bots
        ),
        _Series("turns_total", "Runs that have ended.", stored.turns, "outcome"),
        _Series("tokens_total", "Tokens that CLIs reported.", stored.tokens, "kind"),
        _Series("cost_usd_total", "Cost that CLIs reported.", stored.cost_usd),
        _Series("holds", "Pauses, and budgets that are spent.", stored.holds, "cause"),
        _Series("attention_items", "All that needs a person.", waiting.total),
        _Series("attention", "The same by kind.", Counter(waiting.kinds.values()), "kind"),
    ]


def _of_the_process(board: Board, *, can_read: bool) -> list[_Series]:
    db, found = board.db, {problem["kind"] for problem in board.db.health.findings}
    return [
        _Series("info", "The release.", {board.settings.version: 1}, "version"),
        _Series("healthy", "1 while /healthz says ok.", can_read and not db.health.problems),
        _Series("health", "1 for each problem or warning.", {kind: kind in found for kind in get_args(Kind)}, "kind"),
        _Series("disk_free_bytes", "The room on the database's disk.", db.health.free_bytes),
        _Series("parked_readers", "Long-polls and streams that wait for a message.", db.messages.waiting),
        _Series("idle_launchers", "Launchers that wait for a turn.", board.scheduler.parked),
        _Series("refusals_total", "Requests refused since the start.", dict(board.refusals), "code"),
        _Series("writes_total", "Writes since the start.", db.writer.jobs),
        _Series("commits_total", "The transactions that they shared.", db.writer.commits),
        _Series("commit_seconds_total", "The time that those took.", db.writer.seconds),
        _Series("write_queue", "Writes that wait for the disk.", db.writer.waiting),
        _Series("database_bytes", "The size of the database and its WAL.", db.size()),
    ]


def _exposition(series: list[_Series]) -> bytes:
    # A board that nobody scrapes never loads the library.
    from prometheus_client import PROCESS_COLLECTOR, generate_latest
    from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
    from prometheus_client.registry import Collector

    class Figures(Collector):
        def collect(self) -> Iterator["Metric"]:
            yield from PROCESS_COLLECTOR.collect()
            for own in series:
                kind = CounterMetricFamily if own.name.endswith("_total") else GaugeMetricFamily
                family = kind(f"botboard_{own.name}", own.help, labels=[own.label] if own.label else [])
                for label, value in own.value.items() if isinstance(own.value, Mapping) else [("", own.value)]:
                    family.add_metric([label] if own.label else [], value)
                yield family

    return generate_latest(Figures())

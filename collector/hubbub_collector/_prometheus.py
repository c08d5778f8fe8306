"""The metrics port: what the collector's workers have counted, and the store's backlog."""

import asyncio
from collections.abc import Iterator, Sequence

from aiohttp import hdrs, web
from prometheus_client import CollectorRegistry, ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from hubbub_collector._collector import health
from hubbub_collector._counters import OUTCOMES, Totals
from hubbub_collector._reasons import Reason
from hubbub_store import QueueBacklog, Store, StoreError

_BACKLOG_TIMEOUT = 3.0
_TEXT_FORMAT = {hdrs.CONTENT_TYPE: "text/plain; version=0.0.4; charset=utf-8"}


def make_metrics(store: Store, workers: Sequence[Totals]) -> web.Application:
    """Make the application that serves `/metrics`.

    `workers` has the totals of each collecting process, and is empty if there is none.
    """

    async def metrics(request: web.Request) -> web.Response:
        try:
            async with asyncio.timeout(_BACKLOG_TIMEOUT):
                backlog = await store.backlog()
        except (StoreError, TimeoutError):
            backlog = None
        registry = CollectorRegistry()
        registry.register(_IntakeMetrics(workers, backlog))
        ProcessCollector(registry=registry)
        return web.Response(body=generate_latest(registry), headers=_TEXT_FORMAT)

    app = web.Application()
    app.router.add_get("/metrics", metrics)
    app.router.add_get("/healthz", health)
    return app


class _IntakeMetrics:
    def __init__(self, workers: Sequence[Totals], backlog: QueueBacklog | None) -> None:
        self._workers = workers
        self._backlog = backlog

    def collect(self) -> Iterator[Metric]:
        yield GaugeMetricFamily(
            "hubbub_store_up", "Whether the store answered.", self._backlog is not None
        )
        if self._backlog is not None:
            yield GaugeMetricFamily(
                "hubbub_backlog_uploads", "Uploads stored but not tallied.", self._backlog.uploads
            )
            yield GaugeMetricFamily(
                "hubbub_aggregator_lag_seconds",
                "How long the oldest untallied upload has waited.",
                self._backlog.lag,
            )
        if not self._workers:
            return
        total = {
            outcome: sum(totals[at] for totals in self._workers)
            for at, outcome in enumerate(OUTCOMES)
        }
        yield CounterMetricFamily("hubbub_uploads_accepted", "Uploads stored.", total["accepted"])
        yield CounterMetricFamily(
            "hubbub_uploads_duplicate", "Uploads that were stored already.", total["duplicate"]
        )
        rejected = CounterMetricFamily(
            "hubbub_uploads_rejected", "Uploads not stored.", labels=["reason"]
        )
        for reason in Reason:
            rejected.add_metric([reason.value], total[reason])
        yield rejected

"""What the partner counts for Prometheus."""

from aiohttp import hdrs, web
from prometheus_client import CollectorRegistry, Counter, Gauge, ProcessCollector, generate_latest

from hubbub.exchange.messages import Verdict

_TEXT_FORMAT = {hdrs.CONTENT_TYPE: "text/plain; version=0.0.4; charset=utf-8"}


class Metrics:
    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)
        self.verdicts = Counter(
            "hubbub_partner_uploads", "Verdicts given.", ["verdict"], registry=registry
        )
        for verdict in Verdict:
            self.verdicts.labels(verdict.value)
        self.batches = Counter(
            "hubbub_partner_batches", "Batches answered, with retries.", registry=registry
        )
        self.refusals = Counter(
            "hubbub_partner_refusals", "Requests refused.", ["reason"], registry=registry
        )
        self.store_up = Gauge(
            "hubbub_store_up", "Whether the store took its last test write.", registry=registry
        )
        self.clock_in_doubt = Gauge(
            "hubbub_clock_in_doubt", "Whether the clock seems to have leapt.", registry=registry
        )

    async def reply(self, request: web.Request) -> web.Response:
        """Answer `/metrics`."""
        return web.Response(body=generate_latest(self._registry), headers=_TEXT_FORMAT)

"""What the partner counts for Prometheus. Each maker has a registry of its own."""

from collections.abc import Callable, Iterable, Mapping

from aiohttp import hdrs, web
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Metric,
    ProcessCollector,
    generate_latest,
)
from prometheus_client.registry import Collector

from hubbub.exchange.messages import Verdict

_TEXT_FORMAT = {hdrs.CONTENT_TYPE: "text/plain; version=0.0.4; charset=utf-8"}


class MakerMetrics:
    """One maker's metrics. They leave out the process's, which would show the others' work."""

    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        self.verdicts = Counter(
            "hubbub_partner_uploads", "Verdicts given.", ["verdict"], registry=registry
        )
        for verdict in Verdict:
            self.verdicts.labels(verdict.value)
        self.batches = Counter(
            "hubbub_partner_batches", "Batches answered, with retries.", registry=registry
        )
        self.refusals = _refusals(registry)
        self.store_up = Gauge(
            "hubbub_store_up", "Whether the store took its last test write.", registry=registry
        )
        self.clock_in_doubt = Gauge(
            "hubbub_clock_in_doubt", "Whether the clock seems to have leapt.", registry=registry
        )

    def reply(self) -> web.Response:
        """Answer the maker's own request for `/metrics`."""
        return web.Response(body=generate_latest(self.registry), headers=_TEXT_FORMAT)


class PartnerMetrics(Collector):
    """The operator's metrics: the process's, and every maker's with the label `maker`."""

    def __init__(self, makers: Callable[[], Mapping[str, MakerMetrics]]) -> None:
        self._makers = makers
        self._own = CollectorRegistry()
        ProcessCollector(registry=self._own)
        self.refusals = _refusals(self._own)  # of requests that have no maker's secret

    def collect(self) -> Iterable[Metric]:
        """Merge the registries, for `generate_latest`."""
        merged = {metric.name: metric for metric in self._own.collect()}
        for name, maker in self._makers().items():
            for metric in maker.registry.collect():
                empty = Metric(metric.name, metric.documentation, metric.type)
                merged.setdefault(metric.name, empty).samples.extend(
                    sample._replace(labels={**sample.labels, "maker": name})
                    for sample in metric.samples
                )
        return merged.values()

    async def reply(self, request: web.Request) -> web.Response:
        """Answer `/metrics` on the operator's port."""
        return web.Response(body=generate_latest(self), headers=_TEXT_FORMAT)


def _refusals(registry: CollectorRegistry) -> Counter:
    return Counter("hubbub_partner_refusals", "Requests refused.", ["reason"], registry=registry)

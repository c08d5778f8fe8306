"""The latest estimates and their bounds, for Prometheus to scrape."""

import asyncio
import math
from collections.abc import Iterator
from dataclasses import dataclass, field

from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

import hubbub_aggregator as aggregator
from hubbub.core.periods import DAY, period_start
from hubbub_analysis.devices import DeviceGroup
from hubbub_analysis.figures import Figure
from hubbub_analysis.query import BadQuery, day_start, groupings, iso_day, plans_of
from hubbub_analysis.shapes import Answer
from hubbub_dashboards._catalog import metrics_of
from hubbub_dashboards._site import SITE, Site
from hubbub_dashboards._visible import visible

routes = web.RouteTableDef()
# Each parameter's default and largest value.
LIMITS = {"days": (7, 366), "top": (100, 10_000)}
# For each key of a figure: its gauge, the gauge's help, and what stands for null.
_ESTIMATES = {
    "value": ("estimate", "A share of uploads, a mean or a quantile.", math.nan),
    "low": ("estimate_low", "The lower end of the estimate's 95% interval.", -math.inf),
    "high": ("estimate_high", "The upper end of the estimate's 95% interval.", math.inf),
}
_FACTS = {
    "uploads": "Uploads in the window.",
    "reports": "Uploads in the window that carried the metric.",
    "pending": "Uploads in the window that secure mode has yet to reveal.",
    "suppressed": "1 if there are too few reports to give estimates.",
    "provisional": "1 if uploads for the window are still arriving.",
    "warnings": "How many warnings the query API gives with these estimates.",
    "end_timestamp_seconds": "The end of the last day in the window that has uploads.",
}
_DEVICES = {
    "active": "Devices active in the last day, week or month that is over.",
    "new": "Those of them that were new.",
}
_LISTS = ("item", "conditional", "vector")  # the kinds of figure of which there may be thousands


@dataclass(eq=False)
class _Scrape(Collector):
    top: int
    answers: list[Answer] = field(default_factory=list)
    devices: dict[tuple[str, str], DeviceGroup] = field(default_factory=dict)  # by app and `by`

    def collect(self) -> Iterator[GaugeMetricFamily]:
        figures = [
            ((answer.app, answer.metric, each.figure, visible(each.name)), each)
            for answer in self.answers
            for each in _largest(answer, self.top)
        ]
        for key, (name, text, null) in _ESTIMATES.items():
            labels = ("app", "metric", "figure", "name")
            family = GaugeMetricFamily(f"hubbub_{name}", text, labels=labels)
            for names, figure in figures:
                family.add_metric(names, null if (it := getattr(figure, key)) is None else it)
            yield family
        for key, text in _FACTS.items():
            family = GaugeMetricFamily(f"hubbub_window_{key}", text, labels=("app", "metric"))
            for answer in self.answers:
                family.add_metric((answer.app, answer.metric), _fact(answer, key))
            yield family
        for key, text in _DEVICES.items():
            family = GaugeMetricFamily(f"hubbub_devices_{key}", text, labels=("app", "by"))
            for app_and_by, group in self.devices.items():
                family.add_metric(app_and_by, getattr(group, key))
            yield family


@routes.get("/metrics")
async def exposition(request: web.Request) -> web.Response:
    for name in request.query:
        if name not in ("app", *LIMITS):
            message = "is not a parameter here. Known: app, days, top."
            raise BadQuery(f"{name:.80}", "unknown_parameter", message)
    site, days, scrape = request.app[SITE], _count(request, "days"), _Scrape(_count(request, "top"))
    published, now = await site.store.plans(), site.clock()
    for app in sorted(set(request.query.getall("app", [plan.app for plan in published]))):
        if not (periods := await aggregator.activity(site.store, app, (), now)):
            continue
        plans = plans_of(published, app)
        window = [("from", iso_day(day_start(periods[-1].period[:10]) - (days - 1) * DAY))]
        for metric in metrics_of(plans):
            scrape.answers.append(await aggregator.answer(site.store, app, metric, window, now))
        if any(plan.count_devices for plan in plans):
            for by in groupings(plans[0].period):
                scrape.devices[app, by] = await _last_devices(site, app, by)
    body = await asyncio.to_thread(generate_latest, scrape)
    return web.Response(body=body, content_type="text/plain; version=0.0.4", charset="utf-8")


async def _last_devices(site: Site, app: str, by: str) -> DeviceGroup:
    now = site.clock()
    day = iso_day(period_start(by, period_start(by, now) - 1))
    parameters = {"by": by, "from": day, "to": day}.items()
    found = await aggregator.count_devices(site.store, app, parameters, now)
    return found.groups[0] if found.groups else DeviceGroup(day, 0, 0, {}, False, {})


def _largest(answer: Answer, top: int) -> Iterator[Figure]:
    figures = list(answer.figures())
    for kind in _LISTS:
        members = (each for each in figures if each.figure == kind)
        yield from sorted(members, key=lambda each: -abs(each.value or 0))[:top]
    yield from (each for each in figures if each.figure not in _LISTS)


def _fact(answer: Answer, key: str) -> float:
    if key == "end_timestamp_seconds":
        return day_start(answer.last_day) + DAY if answer.last_day else math.nan
    return len(answer.warnings) if key == "warnings" else float(getattr(answer, key))


def _count(request: web.Request, name: str) -> int:
    default, most = LIMITS[name]
    try:
        count = int(request.query.get(name) or default)
    except ValueError:
        count = 0
    if not 1 <= count <= most:
        raise BadQuery(name, "unknown_parameter", f"must be a whole number from 1 to {most:,}.")
    return count

"""The latest estimates and their bounds, for Prometheus to scrape."""

import asyncio
import math
from collections.abc import Iterator, Sequence
from datetime import UTC, date, datetime, timedelta

from aiohttp import web
from prometheus_client import generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from hubbub.core.periods import DAY
from hubbub_aggregator.answering import activity, query
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BadQuery, plans_of
from hubbub_dashboards._catalog import metrics_of
from hubbub_dashboards._site import SITE
from hubbub_dashboards._visible import visible
from hubbub_dashboards.figures import figures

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
    "suppressed": "1 if there are too few reports to give estimates.",
    "provisional": "1 if uploads for the window are still arriving.",
    "warnings": "How many warnings the query API gives with these estimates.",
    "end_timestamp_seconds": "The end of the last day in the window that has uploads.",
}


class _Estimates(Collector):
    def __init__(self, answers: Sequence[Json]) -> None:
        self._answers = answers

    def collect(self) -> Iterator[GaugeMetricFamily]:
        for key, (name, text, null) in _ESTIMATES.items():
            labels = ("app", "metric", "figure", "name")
            family = GaugeMetricFamily(f"hubbub_{name}", text, labels=labels)
            for answer in self._answers:
                for each in figures(answer):
                    family.add_metric(
                        (answer["app"], answer["metric"], each["figure"], visible(each["name"])),
                        null if each[key] is None else each[key],
                    )
            yield family
        for key, text in _FACTS.items():
            family = GaugeMetricFamily(f"hubbub_window_{key}", text, labels=("app", "metric"))
            for answer in self._answers:
                family.add_metric((answer["app"], answer["metric"]), float(answer[key]))
            yield family


@routes.get("/metrics")
async def exposition(request: web.Request) -> web.Response:
    for name in request.query:
        if name not in ("app", *LIMITS):
            raise BadQuery(f"{name:.80}", "is not a parameter here. Known: app, days, top.")
    site, days, top = request.app[SITE], _count(request, "days"), _count(request, "top")
    published, now = await site.store.plans(), site.clock()
    answers = []
    for app in sorted(set(request.query.getall("app", [plan.app for plan in published]))):
        if not (periods := await activity(site.store, app, (), now)):
            continue
        first = date.fromisoformat(periods[-1]["period"][:10]) - timedelta(days - 1)
        for metric in metrics_of(plans_of(published, app)):
            answer = await query(site.store, app, metric, [("from", first.isoformat())], now)
            answers.append(_as_numbers(answer, top))
    body = await asyncio.to_thread(generate_latest, _Estimates(answers))
    return web.Response(body=body, content_type="text/plain; version=0.0.4", charset="utf-8")


def _as_numbers(answer: Json, top: int) -> Json:
    end = math.nan
    if answer["to"]:
        end = datetime.fromisoformat(answer["to"]).replace(tzinfo=UTC).timestamp() + DAY
    return answer | {
        "items": sorted(answer.get("items", ()), key=lambda item: -item["share"])[:top],
        "warnings": len(answer["warnings"]),
        "end_timestamp_seconds": end,
    }


def _count(request: web.Request, name: str) -> int:
    default, most = LIMITS[name]
    try:
        count = int(request.query.get(name) or default)
    except ValueError:
        count = 0
    if not 1 <= count <= most:
        raise BadQuery(name, f"must be a whole number from 1 to {most:,}.")
    return count

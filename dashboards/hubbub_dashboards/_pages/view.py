"""Where a reader is: an app, perhaps a metric, and the filters in the address."""

from collections.abc import Mapping
from dataclasses import dataclass

from aiohttp import web

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY
from hubbub_aggregator.answering import activity, compare, query
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import BASELINE, SEGMENT, BadQuery, iso_day, plans_of
from hubbub_dashboards._catalog import metrics_of, releases_of, segments_of
from hubbub_dashboards._site import SITE, Site

_FILTERS = ("from", "to", "plan", "confidence")
_PRESET_DAYS = (7, 30, 90)


@dataclass(frozen=True)
class View:
    site: Site
    apps: list[str]
    plans: tuple[Plan, ...]  # on a metric's page, those that have it
    metrics: dict[str, Metric]  # all of the app's
    metric: Metric | None
    path: str
    filters: dict[str, str]  # what selects uploads; it follows the reader from page to page
    options: dict[str, str]  # what this page alone understands
    now: float

    @property
    def app(self) -> str:
        return self.plans[0].app

    @property
    def period(self) -> str:
        return self.plans[0].period

    @property
    def releases(self) -> list[str]:
        return releases_of(self.plans)

    @property
    def segments(self) -> dict[str, list[str]]:
        return segments_of(self.plans)

    @property
    def presets(self) -> list[tuple[str, dict[str, str]]]:
        today = int(self.now)
        return [
            *(
                (f"{days} days", {"from": iso_day(today - (days - 1) * DAY), "to": iso_day(today)})
                for days in _PRESET_DAYS
            ),
            ("All time", {"from": "", "to": ""}),
        ]

    def link(self, path: str = "", changes: Mapping[str, str] = {}, api: bool = False) -> str:
        """A page or API route under this app, with the filters. An empty change removes one."""
        parameters = {**self.filters, **changes}.items()
        return self.site.url(
            f"{'/v1' if api else ''}/apps/{self.app}{path}",
            ((name, value) for name, value in parameters if value or name.startswith(BASELINE)),
        )

    def here(self, changes: Mapping[str, str]) -> str:
        return self.link(self.path, {**self.options, **changes})

    async def query(self, metric: str, changes: Mapping[str, str] = {}, *items: str) -> Json:
        parameters = [*{**self.filters, **changes}.items(), *(("item", item) for item in items)]
        return await query(self.site.store, self.app, metric, parameters, self.now)

    async def compare(self, metric: str, changes: Mapping[str, str]) -> Json:
        parameters = {**self.filters, **changes}.items()
        return await compare(self.site.store, self.app, metric, parameters, self.now)

    async def activity(self) -> list[Json]:
        return await activity(self.site.store, self.app, self.filters.items(), self.now)


async def open_view(request: web.Request, page: str = "", options: tuple[str, ...] = ()) -> View:
    """`page` follows the app or metric in the path. An option that ends in "." is a prefix.

    A parameter that nothing understands is refused, since a mistyped filter would otherwise show
    everyone's figures as if they were a segment's.
    """
    site, app, name = request.app[SITE], request.match_info["app"], request.match_info.get("metric")
    published = await site.store.plans()
    plans, metrics = plans_of(published, app, name), metrics_of(plans_of(published, app))
    filters: dict[str, str] = {}
    given = {}
    for parameter, value in request.query.items():
        if len(request.query.getall(parameter)) > 1:
            raise BadQuery(f"{parameter:.80}", "is given twice. Give it once.")
        if parameter in _FILTERS or parameter.startswith(SEGMENT):
            filters |= {parameter: value} if value else {}
        elif parameter in options or parameter.partition(".")[0] + "." in options:
            given[parameter] = value
        else:
            raise BadQuery(f"{parameter:.80}", "is not a filter of this page.")
    return View(
        site=site,
        apps=sorted({plan.app for plan in published}),
        plans=plans,
        metrics=metrics,
        metric=metrics[name] if name else None,
        path=f"/metrics/{name}{page}" if name else page,
        filters=filters,
        options=given,
        now=site.clock(),
    )

"""Where a reader is: an app, perhaps a metric, and the filters in the address."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

from aiohttp import web

import hubbub_aggregator as aggregator
from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.secure.trust import DEVICES
from hubbub_analysis.changes import Comparison
from hubbub_analysis.devices import Activity
from hubbub_analysis.query import BASELINE, plans_of, splits_of
from hubbub_analysis.releases import Release, release_names, segments_of
from hubbub_analysis.shapes import AnyAnswer
from hubbub_dashboards._catalog import metrics_of
from hubbub_dashboards._pages.address import Address, against, read_address
from hubbub_dashboards._pages.reveals import Reveals, reveals_of
from hubbub_dashboards._site import SITE, Site


@dataclass(frozen=True)
class View:
    """What a page is about: an app, perhaps one of its metrics, and the reader's filters."""

    site: Site
    apps: list[str]
    app_plans: tuple[Plan, ...]
    plans: tuple[Plan, ...]  # on a metric's page, those that have it
    metrics: dict[str, Metric]  # all of the app's
    metric: Metric | None
    path: str
    now: float
    reveals: Reveals
    # The rest is an `Address`.
    filters: dict[str, str]
    baseline: dict[str, str] | None
    options: dict[str, str]
    notices: list[str]

    @property
    def app(self) -> str:
        return self.plans[0].app

    @property
    def period(self) -> str:
        return self.metric.period if self.metric else self.plans[0].period

    @cached_property
    def releases(self) -> list[str]:
        return release_names(self.plans)

    @cached_property
    def segments(self) -> dict[str, list[str]]:
        return segments_of(self.plans)

    @cached_property
    def counts_devices(self) -> bool:
        return any(plan.count_devices for plan in self.plans)

    @cached_property
    def offered_segments(self) -> dict[str, list[str]]:
        """The segments by which this page's figures can be filtered and split."""
        return {name: it for name, it in self.segments.items() if self._is_split_by(name)}

    @property
    def offers_newness(self) -> bool:
        """Whether this page's figures can be given for new and returning devices apart."""
        return self.counts_devices and self._is_split_by(DEVICES)

    def _is_split_by(self, name: str) -> bool:
        """Device counts have every split. A metric in secure mode has those of `split_by`."""
        if self.metric is None:
            return True
        chosen = [plan for plan in self.plans if plan.release == self.filters.get("plan")]
        return name in splits_of(chosen or self.plans, self.metric.name)

    @property
    def shared(self) -> dict[str, str]:
        """The filters that links to other pages keep. In a comparison, those on both sides."""
        other = self.filters if self.baseline is None else self.baseline
        return {name: value for name, value in self.filters.items() if other.get(name) == value}

    @property
    def parameters(self) -> dict[str, str]:
        """The filters, and in a comparison the baseline's too."""
        return self.filters if self.baseline is None else against(self.filters, self.baseline)

    @property
    def counting(self) -> dict[str, str]:
        """The filters that apply to exact counts."""
        return {k: v for k, v in self.filters.items() if k not in ("confidence", "devices")}

    def url(self, path: str, parameters: Mapping[str, str], api: bool = False) -> str:
        """Link to a page of this app, or with `api` to an API route. Empty filters are left out."""
        return self.site.url(
            f"{'/v1' if api else ''}/apps/{self.app}{path}",
            ((k, v) for k, v in parameters.items() if v or k.startswith(BASELINE)),
        )

    def link(self, path: str = "", changes: Mapping[str, str] = {}, api: bool = False) -> str:
        """Link to another page or API route of this app, keeping the filters but for `changes`."""
        return self.url(path, {**self.shared, **changes}, api)

    def here(self, changes: Mapping[str, str] = {}) -> str:
        """Link to this page, keeping its filters and options but for `changes`."""
        return self.url(self.path, {**self.parameters, **self.options, **changes})

    async def query(self, metric: str, changes: Mapping[str, str] = {}, *items: str) -> AnyAnswer:
        """Estimate a metric under the filters with `changes` applied, for `items` or else all."""
        parameters = [*{**self.filters, **changes}.items(), *(("item", item) for item in items)]
        return await aggregator.answer(self.site.store, self.app, metric, parameters, self.now)

    async def compare(self, metric: str, parameters: Mapping[str, str]) -> Comparison:
        """Compare a metric's two sides, which `parameters` give."""
        store, pairs = self.site.store, parameters.items()
        return await aggregator.compare(store, self.app, metric, pairs, self.now)

    async def release_uploads(self) -> list[Release]:
        """Count each release's uploads under the filters."""
        metric = self.metric.name if self.metric else None
        return await aggregator.releases(self.site.store, self.app, self.counting.items(), metric)

    async def activity(self) -> list[Activity]:
        """Count each period's uploads under the filters."""
        store = self.site.store
        return await aggregator.activity(store, self.app, self.counting.items(), self.now)


async def open_view(request: web.Request, page: str = "", options: tuple[str, ...] = ()) -> View:
    """Read the app, the metric and the filters from a request. Raises `NotFound`.

    `page` is the rest of the path after the app or metric, such as "/compare". `options` names the
    query parameters that this page takes besides the filters.
    """
    site, app, name = request.app[SITE], request.match_info["app"], request.match_info.get("metric")
    return await view_of(site, app, name, page, read_address(request.query.items(), options))


async def view_of(
    site: Site, app: str, name: str | None = None, page: str = "", address: Address | None = None
) -> View:
    """Make the view of an app, or of its metric `name`. Without `address` it has no filters."""
    published = await site.store.plans()
    app_plans = plans_of(published, app)
    metrics = metrics_of(app_plans)
    return View(
        site=site,
        apps=sorted({plan.app for plan in published}),
        app_plans=app_plans,
        plans=plans_of(app_plans, app, name),
        metrics=metrics,
        metric=metrics[name] if name else None,
        path=f"/metrics/{name}{page}" if name else page,
        now=site.clock(),
        reveals=await reveals_of(site.store, app_plans, site.clock()),
        **(address or read_address((), ()))._asdict(),
    )

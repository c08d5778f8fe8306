"""What the store holds, as the objects that the API returns."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Struct

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_aggregator import activity
from hubbub_analysis.devices import Activity
from hubbub_analysis.figures import note
from hubbub_analysis.query import Parameters, plans_of
from hubbub_analysis.releases import release_names, segments_of
from hubbub_analysis.shapes import Trust
from hubbub_store import Store


class ListedApp(Struct):
    app: str
    period: str
    releases: Annotated[list[str], note("In order of version.")]
    metrics: list[str]


class Apps(Struct):
    apps: list[ListedApp]


class ListedPlan(Struct):
    release: str
    digest: str
    epsilon: float
    min_crowd: int
    metrics: list[str]
    trust: Trust
    send: str
    count_devices: bool


class ListedMetric(Struct):
    name: str
    type: str
    description: str
    period: str


class App(Struct):
    app: str
    period: str
    uploads: int
    plans: Annotated[list[ListedPlan], note("In order of version.")]
    metrics: list[ListedMetric]
    segments: dict[str, list[str]]
    activity: Annotated[list[Activity], note("The exact uploads of each period that has any.")]
    filters: Annotated[dict[str, str], note("The parameters that select those uploads.")]


def metrics_of(plans: Sequence[Plan]) -> dict[str, Metric]:
    """Return each metric by name, as the newest plan that has it defines it.

    `plans` are in version order. The newest plan's metrics come first, then those that were
    dropped.
    """
    metrics: dict[str, Metric] = {}
    for plan in reversed(plans):
        for name, metric in plan.metrics.items():
            metrics.setdefault(name, metric)
    return metrics


async def list_apps(store: Store) -> list[ListedApp]:
    """List every app that has a published plan, in order of name."""
    published = await store.plans()
    apps = (plans_of(published, app) for app in sorted({plan.app for plan in published}))
    return [
        ListedApp(plans[0].app, plans[0].period, release_names(plans), list(metrics_of(plans)))
        for plans in apps
    ]


async def describe_app(store: Store, app: str, parameters: Parameters, now: float) -> App:
    """Describe an app's plans and metrics, and count the uploads that `parameters` select.

    Raises `NotFound` for an unknown app, and `BadQuery` for a wrong parameter.
    """
    plans, pairs = plans_of(await store.plans(), app), list(parameters)
    periods = await activity(store, app, pairs, now)
    return App(
        app=app,
        period=plans[0].period,
        uploads=sum(period.uploads for period in periods),
        plans=[_listed(plan) for plan in plans],
        metrics=[
            ListedMetric(name, metric.type, metric.description, metric.period)
            for name, metric in metrics_of(plans).items()
        ],
        segments=segments_of(plans),
        activity=periods,
        filters={name: value for name, value in pairs if value},
    )


def _listed(plan: Plan) -> ListedPlan:
    return ListedPlan(
        release=plan.release,
        digest=plan.digest.hex(),
        epsilon=plan.epsilon,
        min_crowd=plan.min_crowd,
        metrics=list(plan.metrics),
        trust="secure" if plan.secure else "local",
        send=plan.send,
        count_devices=plan.count_devices,
    )

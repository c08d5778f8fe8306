"""What the store holds, as the objects that the API returns."""

from collections.abc import Sequence

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_aggregator.answering import activity
from hubbub_analysis.kinds.base import Json
from hubbub_analysis.query import Parameters, plans_of
from hubbub_analysis.selection import release_name
from hubbub_store import Store


def metrics_of(plans: Sequence[Plan]) -> dict[str, Metric]:
    """Each metric in its newest form: the newest plan's, then those that were dropped."""
    metrics: dict[str, Metric] = {}
    for plan in reversed(plans):
        for name, metric in plan.metrics.items():
            metrics.setdefault(name, metric)
    return metrics


def segments_of(plans: Sequence[Plan]) -> dict[str, list[str]]:
    segments: dict[str, list[str]] = {}
    for plan in reversed(plans):
        for name, values in plan.segments.items():
            segments[name] = list(dict.fromkeys([*segments.get(name, ()), *values]))
    return segments


def releases_of(plans: Sequence[Plan]) -> list[str]:
    """Oldest first."""
    return list(dict.fromkeys(map(release_name, plans)))


async def list_apps(store: Store) -> list[Json]:
    published = await store.plans()
    apps = (plans_of(published, app) for app in sorted({plan.app for plan in published}))
    return [
        {
            "app": plans[0].app,
            "period": plans[0].period,
            "releases": releases_of(plans),
            "metrics": list(metrics_of(plans)),
        }
        for plans in apps
    ]


async def describe_app(store: Store, app: str, parameters: Parameters, now: float) -> Json:
    plans = plans_of(await store.plans(), app)
    periods = await activity(store, app, parameters, now)
    return {
        "app": app,
        "period": plans[0].period,
        "uploads": sum(period["uploads"] for period in periods),
        "plans": [
            {
                "release": release_name(plan),
                "digest": plan.digest.hex(),
                "epsilon": plan.epsilon,
                "min_crowd": plan.min_crowd,
                "metrics": list(plan.metrics),
            }
            for plan in plans
        ],
        "metrics": [
            {"name": name, "type": metric.type, "description": metric.description}
            for name, metric in metrics_of(plans).items()
        ],
        "segments": segments_of(plans),
        "activity": periods,
    }

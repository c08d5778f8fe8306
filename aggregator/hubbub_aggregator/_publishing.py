"""Adding a plan to the store, if its reports can be merged with those of the app's other plans."""

import time
from collections.abc import Iterable, Sequence

from hubbub import Plan, PlanError
from hubbub.core.metrics.base import Metric
from hubbub_store import Store
from hubbub_store.clock import watch_of


async def publish_all(store: Store, plans: Sequence[Plan]) -> list[bool]:
    """Publish the plans, and return whether each was new. If any conflicts, none is published."""
    earlier = list(await store.plans())
    for plan in plans:
        try:
            check_compatible(plan, earlier)
        except PlanError as error:
            raise PlanError(f"Can't publish plan {plan.release} of {plan.app}. {error}") from None
        earlier.append(plan)
    # This gives a new store a time by which to judge its first servers.
    await watch_of(store, "machine", time.time).compare()
    return [await publish(store, plan) for plan in plans]


async def publish(store: Store, plan: Plan) -> bool:
    """Store a plan, and say whether it was new. Raises `PlanError` as `check_compatible` does."""
    while True:
        published = await store.plans()
        if plan in published:
            return False
        check_compatible(plan, published)
        if await store.add_plan(plan, len(published)):
            return True


def check_compatible(plan: Plan, published: Iterable[Plan]) -> None:
    """Raise `PlanError` if the plan changes its app's period, or what a published metric means."""
    for earlier in published:
        if earlier.app != plan.app:
            continue
        which = f"the published plan {earlier.release}"
        if earlier.period != plan.period:
            raise PlanError(
                f"period: {plan.period!r} here, but {earlier.period!r} in {which}. "
                "Keep the period, or give the app a new name and add "
                f'formerly = ["{plan.app}"] to its schema, so that opt-outs and the privacy '
                "already spent carry over."
            )
        for name, metric in plan.metrics.items():
            if name not in earlier.metrics:
                continue
            before = _meaning(earlier.metrics[name])
            for key, value in _meaning(metric).items():
                if value != before[key]:
                    raise PlanError(
                        f"metrics.{name}.{key}: {value!r:.80} here, but {before[key]!r:.80} in "
                        f"{which}. Old and new reports would mean different things. Keep it as it "
                        "was, or give the metric a new name."
                    )


def _meaning(metric: Metric) -> dict[str, object]:
    return metric.meaning() | {"period": metric.period}

"""Publishing several plans, as `publish` and `serve` do."""

import time
from collections.abc import Sequence

from hubbub import Plan, PlanError
from hubbub_aggregator import check_compatible, publish
from hubbub_store import Store
from hubbub_store.clock import watch_of


async def publish_all(store: Store, plans: Sequence[Plan]) -> list[bool]:
    """Publish the plans, and return whether each was new. If any conflicts, none is published."""
    earlier = list(await store.plans())
    for plan in plans:
        try:
            check_compatible(plan, earlier)
        except PlanError as error:
            raise PlanError(f"Can't publish {describe(plan)}. {error}") from None
        earlier.append(plan)
    # This gives a new store a time by which to judge its first servers.
    await watch_of(store, "machine", time.time).compare()
    return [await publish(store, plan) for plan in plans]


def describe(plan: Plan) -> str:
    """Return the words that name a plan in a message."""
    return f"plan {plan.release} of {plan.app}"

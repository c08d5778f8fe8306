"""Publishing several plans, as `publish` and `serve` do."""

from collections.abc import Sequence

from hubbub import Plan, PlanError
from hubbub_aggregator import check_compatible, publish
from hubbub_store import Store


async def publish_all(store: Store, plans: Sequence[Plan]) -> list[bool]:
    """Whether each is new. All are checked first, so that one conflict publishes none."""
    earlier = list(await store.plans())
    for plan in plans:
        try:
            check_compatible(plan, earlier)
        except PlanError as error:
            raise PlanError(f"Can't publish {describe(plan)}. {error}") from None
        earlier.append(plan)
    return [await publish(store, plan) for plan in plans]


def describe(plan: Plan) -> str:
    return f"plan {plan.release} of {plan.app}"

"""Keeping a restored store away from its partners until the operator says that it is the live one.

A partner reveals each report once. If a copy of the store asked first, the live store would lose
those reports. So a restore sets a flag on each secure plan, and `promote` removes the flags.
"""

from hubbub import Plan
from hubbub_aggregator.secure._link import PartnerError
from hubbub_aggregator.secure._parcels import STANDBY
from hubbub_aggregator.secure._plan_parcels import PlanParcels
from hubbub_store import Parcels, Store

WHY_ON_STANDBY = (
    "This store was restored from a backup, so it does not contact a partner, which reveals each "
    "upload only once. If it replaces the original store, stop the servers of the original and run "
    "`hubbub promote`. Never promote a scratch copy."
)


def standby_mark(plan: Plan) -> Parcels:
    """Return the parcels that a restore adds to a plan. A plan in local mode gets none."""
    return Parcels(plan.digest, {STANDBY: b"restored"} if plan.secure else {})


async def is_on_standby(store: Store) -> bool:
    """Say whether the store was restored with a secure plan, and has not been promoted since."""
    for plan in await store.plans():
        if plan.secure and await PlanParcels(store, plan).get(0, STANDBY):
            return True
    return False


async def check_live(store: Store) -> None:
    """Raise `PartnerError` if the store must not contact a partner."""
    if await is_on_standby(store):
        raise PartnerError(WHY_ON_STANDBY)


async def promote(store: Store) -> None:
    """Let a restored store contact its partners."""
    for plan in await store.plans():
        if plan.secure:
            await PlanParcels(store, plan).delete(0, [STANDBY])

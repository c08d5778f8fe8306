"""When a change of plan stops a period's check-ins, and so can understate a followed metric."""

import math
from collections.abc import Sequence

from hubbub import Plan
from hubbub_analysis.words import listed


def stopping_plans(plans: Sequence[Plan], plan: Plan) -> list[Plan]:
    """Return the later plans under which a device stops the check-ins that it began under `plan`.

    `plans` are all of the app's, oldest first. The rule is the device's: it sends nothing more for
    a plan that protects less than the one that it now runs.
    """
    return [
        later
        for later in plans[plans.index(plan) + 1 :]
        if not later.protection.allows(plan.protection) or _yearly(later) < _yearly(plan)
    ]


def stopped_warning(stopped: Sequence[Plan], period: str) -> str:
    """Warn that devices which left these plans may have stopped checking in."""
    return (
        f"A device that upgrades from release {listed(plan.release for plan in stopped)} to one "
        "with a lower epsilon, or another trust mode, partner or recipient, makes no more "
        f"check-ins in that {period}. What it did afterwards is missing, so the shares may "
        "understate use."
    )


def _yearly(plan: Plan) -> float:
    return plan.budget.epsilon if plan.budget else math.inf

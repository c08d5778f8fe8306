"""What a secure plan will be able to tell. Every device reports, so the only error is the noise
that both servers add to each batch, and it shrinks in step with the crowd, not with its root.
"""

import math

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.secure.shared import Shared, encoding_of
from hubbub.core.secure.trust import DEVICES
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis.batches import implied_batches
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.kinds.base import IF_ALL_RECORD, LIKELY, Forecast
from hubbub_analysis.kinds.registry import KINDS

_SERVERS = 2
_MOST_ROUNDING = 0.25  # the variance of rounding one number to a level


def shared_forecast(plan: Plan, metric: Metric, rho: float, fleet: Fleet) -> Forecast:
    """Return the accuracy to expect of a secure metric that spends `rho` in an upload.

    A Gaussian of variance D² / (2 rho) gives rho-zCDP at an L2 sensitivity of D (Bun and Steinke,
    "Concentrated Differential Privacy", 2016). Each server adds one to each batch.
    """
    kind, alphabet = KINDS[metric.type], metric.alphabet
    encoding = encoding_of(alphabet)
    variance = _draws(plan, fleet) * encoding.squared_sensitivity / (2 * rho)
    if alphabet.ordered:
        variance += _MOST_ROUNDING * fleet.uploads
    std_error = math.sqrt(variance) / (fleet.uploads * encoding.largest_entry)
    margin = min(critical_score(0.95) * std_error, 1) * kind.span(metric)
    if not alphabet.ordered:
        clear = critical_score(0.95, len(metric.items)) + LIKELY
        smallest = min(clear * std_error, 1)
        return Forecast(margin, smallest_share=smallest, std_error=lambda share: std_error)
    return Forecast(margin, is_share=False, notes=(IF_ALL_RECORD,) if alphabet.blanks else ())


def sum_variance(plan: Plan, joint: Shared, cells: int, fleet: Fleet) -> float:
    """Return the variance of the total share of that many `cells` of a joint's table.

    Each count has independent noise, so it is cells * draws * (sigma / uploads)².
    """
    return cells * _draws(plan, fleet) * (joint.sigma / fleet.uploads) ** 2


def _draws(plan: Plan, fleet: Fleet) -> float:
    """Return how many times noise is added to each count."""
    batches: float = implied_batches(plan)
    if (
        fleet.new_share == 1
        and plan.count_devices
        and plan.secure
        and DEVICES in plan.secure.split_by
    ):
        batches /= 2  # returning devices have batches of their own
    return _SERVERS * batches * fleet.periods

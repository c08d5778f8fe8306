"""What planning and forecasting need to know of a trust mode, whatever the metric's type.

In local mode each device randomizes its own report. In secure mode devices send exact values in two
shares, and the servers add noise to each batch's sum. The mode belongs to a metric and not to its
plan, since a secure plan still randomizes text on the device. Estimating needs only `noise.Noise`.
"""

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, Generic, TypeVar, cast

from hubbub import Plan
from hubbub.core.alphabet import Alphabet
from hubbub.core.following import followed_alphabet
from hubbub.core.metrics.base import Metric
from hubbub.core.secure.shared import Shared, encoding_of
from hubbub.core.subset import Subset
from hubbub.core.token import Token
from hubbub_analysis import secure_forecast
from hubbub_analysis._statistics.subsets import summed_share_variance
from hubbub_analysis._statistics.token_rates import expected_rates
from hubbub_analysis.batches import least_noise
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.kinds.registry import KINDS
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.noise import LocalNoise, Noise
from hubbub_analysis.planner import chance_drawn
from hubbub_analysis.schema import MetricSchema

T = TypeVar("T")
_TYPICAL_SHARE = 0.25


class TrustMode(ABC, Generic[T]):
    """The answers of one trust mode for one sent metric of a plan."""

    def __init__(self, metric: Metric, mechanism: T) -> None:
        self.metric, self.mechanism = metric, mechanism

    @abstractmethod
    def forecast(self, plan: Plan, asked: Metric, fleet: Fleet) -> Forecast:
        """Return the accuracy to expect of `asked`, which is the metric or a `variant` of it."""

    @abstractmethod
    def variant(self, schema: MetricSchema) -> Metric:
        """Return the metric as it would be planned from `schema` at the same privacy loss."""

    @abstractmethod
    def summed_share_variance(self, plan: Plan, items: int, fleet: Fleet) -> float:
        """Return the variance to expect of the total share of that many of the metric's items."""

    @abstractmethod
    def noise_with_cap(self, cap: int) -> Noise:
        """Return the noise of a set if its `max_items` were `cap`, at the same privacy loss."""

    @abstractmethod
    def batch_variance(self, plan: Plan) -> float:
        """Return the variance that a batch adds to a count, in units of what one device can add."""


class _LocalMode(TrustMode[Subset]):
    """Of a mechanism other than `Subset`, which no joint uses, it reads only the odds."""

    def forecast(self, plan: Plan, asked: Metric, fleet: Fleet) -> Forecast:
        reports = fleet.uploads * self._chance_reported(plan, fleet)
        return KINDS[asked.type].forecast(asked, fleet.uploads, reports)

    def _chance_reported(self, plan: Plan, fleet: Fleet) -> float:
        """A device must answer in the period, and then draw the metric."""
        answering = fleet.equivalent_answering(plan.budget, self.metric.period)
        return answering * chance_drawn(plan, self.metric.name)

    def variant(self, schema: MetricSchema) -> Metric:
        return schema.with_odds(Fraction(*self.mechanism.odds))

    def summed_share_variance(self, plan: Plan, items: int, fleet: Fleet) -> float:
        drawn = self._chance_reported(plan, fleet)
        sampling = _TYPICAL_SHARE * (1 - _TYPICAL_SHARE) * (1 - drawn)
        noise = summed_share_variance(self.mechanism, items, _TYPICAL_SHARE)
        return (noise + sampling) / (fleet.uploads * drawn)

    def noise_with_cap(self, cap: int) -> Noise:
        keys = {"items": list(self.metric.items), "max_items": cap}
        keys |= {"followed": True} if self.metric.followed else {}
        capped = self.variant(MetricSchema(self.metric.name, self.metric.type, "", False, 1, keys))
        if not capped.followed:
            return noise_of(capped.mechanism)
        # Over all of a device's check-ins, a token is one report with these rates.
        return LocalNoise(capped.alphabet.size, 1, *expected_rates(cast(Token, capped.mechanism)))

    def batch_variance(self, plan: Plan) -> float:
        return 0.0


class _SecureMode(TrustMode[Shared]):
    def forecast(self, plan: Plan, asked: Metric, fleet: Fleet) -> Forecast:
        rho = self.mechanism.rho
        return secure_forecast.shared_forecast(plan, asked, rho, fleet)

    def variant(self, schema: MetricSchema) -> Metric:
        return schema.with_odds()  # a secure forecast reads only its alphabet

    def summed_share_variance(self, plan: Plan, items: int, fleet: Fleet) -> float:
        return secure_forecast.sum_variance(plan, self.mechanism, items, fleet)

    def noise_with_cap(self, cap: int) -> Noise:
        items = len(self.metric.items)
        alphabet = Alphabet(items + cap, cap, cap)
        encoding = encoding_of(followed_alphabet(items, cap) if self.metric.followed else alphabet)
        sigma = (encoding.squared_sensitivity / (2 * self.mechanism.rho)) ** 0.5
        return noise_of(Shared(encoding, sigma, 1))

    def batch_variance(self, plan: Plan) -> float:
        return least_noise(plan, self.metric.period) ** 2


_MODES: dict[str, type[TrustMode[Any]]] = {"local": _LocalMode, "secure": _SecureMode}


def trust_mode_of(metric: Metric) -> TrustMode[Any]:
    """Return the trust mode of a metric that is sent by itself."""
    return _MODES[metric.mechanism.trust](metric, metric.mechanism)

"""What a simulation finds. `hubbub simulate --json` prints these as they are."""

from msgspec import UNSET, Struct, UnsetType

from hubbub_analysis.shapes import Trust


class Compared(Struct):
    """One run's estimate beside the truth. A string that was not found has no estimate."""

    name: str
    truth: float | None  # of all that was recorded; None for a mean of nothing
    estimate: float | None
    low: float | None
    high: float | None
    is_share: bool = True
    sent: float | UnsetType | None = UNSET  # the truth of what the uploads covered, if sent early

    @property
    def missed(self) -> bool:
        """Return whether the truth lies outside the interval."""
        return self.truth is not None and not covers(self.low, self.high, self.truth)


class Gap(Struct):
    """The bias of early sending, which leaves some records out or puts them in a later period. More
    devices don't reduce it.
    """

    figure: str  # the one that it moves most
    largest: float  # what was sent, less what was recorded
    coverage_of_sent: float | None


class CapError(Struct):
    """The error to expect of a set at one value of `max_items`."""

    max_items: int
    rmse: float


class CapAdvice(Struct):
    """How a set's `max_items` compares with the value that would give the least error."""

    current: int
    best: int
    sets_cut: float
    coverage_after_cut: float | None
    expected: list[CapError]


class MetricResult(Struct, kw_only=True):
    """How close one metric's estimates came to the truth, over all runs."""

    metric: str
    type: str
    period: str
    followed: bool
    uploads: int  # in which it was due, whether or not the device answered
    reports: int
    check_ins: int  # that carried a followed metric, the first ones included
    batches: int  # how often secure mode drew noise for it
    suppressed_runs: int
    rmse: float | None
    coverage: float | None
    warnings: list[str]
    figures: list[Compared]  # its items, its mean or its vector, which `rmse` and `coverage` are of
    derived: list[Compared]  # quantiles, conditional shares and the like
    derived_coverage: float | None
    gap: Gap | UnsetType = UNSET
    max_items: CapAdvice | UnsetType = UNSET


class Simulation(Struct, kw_only=True):
    app: str
    epsilon: float
    yearly_epsilon: float | None
    trust: Trust
    send: str
    uploads: int  # one for each device and period; later check-ins are not counted
    runs: int
    seed: int
    confidence: float
    min_crowd: int
    metrics: list[MetricResult]


def covers(low: float | None, high: float | None, truth: float) -> bool:
    """Return whether the interval holds `truth`, up to rounding. A bound of None is no bound."""
    rounding = 1e-9
    return (low is None or low - rounding <= truth) and (high is None or truth <= high + rounding)

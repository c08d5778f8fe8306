"""What an audit finds."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from hubbub_lab.audit._bounds import Seen


class Observation(NamedTuple):
    """What was counted, and how often it was seen under each of two inputs."""

    view: str
    likelier_input: str
    likelier: Seen
    rarer_input: str
    rarer: Seen


@dataclass(frozen=True)
class Finding:
    """The privacy loss that the plan claims for one part of an upload, and what was measured."""

    claim: float
    bound: float  # the loss is at least this
    ceiling: float  # the largest bound that so many uploads could have given
    observation: Observation | None  # None if nothing set any two inputs apart

    @property
    def broken(self) -> bool:
        """Return whether the measured loss is above the claim."""
        return self.bound > self.claim

    @property
    def refutable(self) -> bool:
        """Return whether there were enough uploads that a false claim could have been shown."""
        return self.ceiling > self.claim


@dataclass(frozen=True)
class NoiseFinding:
    """The noise that a partner added to one metric's sums, beside what the plan claims."""

    claim: float  # the standard deviation
    measured: float
    high: float  # the standard deviation is at most this
    draws: int
    claimed_distance: float  # the most that one device moves the sum
    distance: float  # the most that any two of the inputs did
    flaw: str | None  # any other way in which the noise is not as claimed

    @property
    def broken(self) -> bool:
        """Return whether the noise is too small or malformed, or a device moved a sum too far."""
        return self.high < self.claim or self.distance > self.claimed_distance or bool(self.flaw)

    @property
    def refutable(self) -> bool:
        """Return whether there were enough draws to put an upper bound on the noise."""
        return math.isfinite(self.high)


@dataclass(frozen=True)
class Audit:
    """All that an audit of one plan found."""

    metrics: dict[str, Finding]  # each given that the upload carries it
    shape: Finding  # all but the contents of the reports, which must tell nothing
    wholes: dict[frozenset[str], Finding]  # by the periods that are due
    period: Finding | None  # all the check-ins of a followed period together, in local mode
    faults: list[str]  # what no upload may do even once
    noise: dict[str, NoiseFinding]  # of the metrics that are shared
    uploads: int
    cut_short: bool  # by the time limit

    @property
    def broken(self) -> bool:
        """Return whether any claim of the plan was shown to be false."""
        return bool(self.faults) or any(each.broken for each in self.findings)

    @property
    def findings(self) -> list[Finding | NoiseFinding]:
        """Return the findings of all checks in one list."""
        wholes = [*self.wholes.values(), *filter(None, [self.period])]
        return [*self.metrics.values(), self.shape, *wholes, *self.noise.values()]

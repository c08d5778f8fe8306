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
    claim: float
    bound: float  # the loss is at least this
    ceiling: float  # the largest bound that so many uploads could have given
    observation: Observation | None  # None if nothing set any two inputs apart

    @property
    def broken(self) -> bool:
        return self.bound > self.claim

    @property
    def refutable(self) -> bool:
        return self.ceiling > self.claim


@dataclass(frozen=True)
class NoiseFinding:
    """What a partner released to a maker who knew every value, and took them out."""

    claim: float  # the standard deviation
    measured: float
    high: float  # the standard deviation is at most this
    draws: int
    claimed_distance: float  # the most that one device moves the sum
    distance: float  # the most that any two of the inputs did
    flaw: str | None  # any other way in which the noise is not as claimed

    @property
    def broken(self) -> bool:
        return self.high < self.claim or self.distance > self.claimed_distance or bool(self.flaw)

    @property
    def refutable(self) -> bool:
        return math.isfinite(self.high)


@dataclass(frozen=True)
class Audit:
    metrics: dict[str, Finding]  # each given that the upload carries it
    shape: Finding  # all but the contents of the reports, which must tell nothing
    wholes: dict[frozenset[str], Finding]  # by the periods that are due
    faults: list[str]  # what no upload may do even once
    noise: dict[str, NoiseFinding]  # of the metrics that are shared
    uploads: int
    cut_short: bool  # by the time limit

    @property
    def broken(self) -> bool:
        return bool(self.faults) or any(each.broken for each in self.findings)

    @property
    def findings(self) -> list[Finding | NoiseFinding]:
        return [*self.metrics.values(), self.shape, *self.wholes.values(), *self.noise.values()]

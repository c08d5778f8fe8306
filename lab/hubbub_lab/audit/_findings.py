"""What an audit finds."""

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
class Audit:
    metrics: dict[str, Finding]  # each given that the upload carries it
    shape: Finding  # all but the contents of the reports, which must tell nothing
    whole: Finding
    uploads: int
    cut_short: bool  # by the time limit

    @property
    def broken(self) -> bool:
        return any(each.broken for each in (*self.metrics.values(), self.shape, self.whole))

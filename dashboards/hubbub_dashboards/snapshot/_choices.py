"""What a maker may choose about a snapshot. None of it selects uploads."""

from collections.abc import Sequence
from dataclasses import dataclass

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis.estimates import SETTLING_DAYS
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.query import plans_of
from hubbub_analysis.releases import release_names
from hubbub_analysis.words import listed


class SnapshotError(Exception):
    """A snapshot can't be taken as asked. The message says what to do."""


@dataclass(frozen=True)
class Choices:
    """The options of `hubbub snapshot`."""

    by: str | None = None  # the length of new summaries
    wait: int = SETTLING_DAYS  # days after its end, before a summary is frozen
    strings: bool = False
    without: tuple[str, ...] = ()
    badges: tuple[tuple[str, str], ...] = ()  # a metric and one of its items
    release: str | None = None  # whose lock says what is collected

    def metrics(self, plans: Sequence[Plan]) -> dict[str, Metric]:
        """Return the metrics to publish, each as its latest release has it, newest first."""
        latest: dict[str, Metric] = {}
        for plan in reversed(plans):
            latest |= {name: each for name, each in plan.metrics.items() if name not in latest}
        return {
            name: metric
            for name, metric in latest.items()
            if name not in self.without and (self.strings or not kind_of(metric).open_ended)
        }

    def described(self, plans: Sequence[Plan]) -> Plan:
        """Return the plan that the page describes: the chosen release's, or the latest."""
        for plan in reversed(plans):
            if self.release in (None, plan.release):
                return plan
        known = listed(release_names(plans))
        raise SnapshotError(f"--describe: there is no release {self.release!r}. Known: {known}.")

    def check(self, plans: Sequence[Plan]) -> None:
        """Raise `SnapshotError` or `NotFound` if an option names something that can't be used."""
        self.described(plans)
        for name in self.without:
            plans_of(plans, plans[0].app, name)
        for name, item in self.badges:
            versions = [plan.metrics[name] for plan in plans_of(plans, plans[0].app, name)]
            if name not in self.metrics(plans):
                fix = "Take it out of --without" if name in self.without else "Add --strings"
                raise SnapshotError(f"--badge: {name} is not published. {fix}.")
            kind = kind_of(versions[0])
            items = [each for metric in versions for each in kind.names(metric)]
            if item not in items and not kind.open_ended:
                raise SnapshotError(f"--badge: {name} has no {item!r}. Known: {listed(items)}.")

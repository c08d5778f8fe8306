"""The overview's chart of how devices are divided among releases over time."""

from collections import Counter
from typing import NamedTuple

import hubbub_aggregator as aggregator
from hubbub_dashboards._pages.charts import Column, Spec, counts_chart
from hubbub_dashboards._pages.people import latest_whole
from hubbub_dashboards._pages.view import View

_RELEASES_SHOWN = 4
_OTHERS = "All other releases"


class ReleaseShares(NamedTuple):
    """Each release's devices, or uploads, in each day, week or month."""

    by: str
    noun: str
    filters: dict[str, str]
    releases: list[str]  # those that get a layer of their own, the latest first
    has_others: bool
    columns: list[Column]
    current: Column

    @property
    def layers(self) -> list[str]:
        return self.releases + [_OTHERS] * self.has_others

    @property
    def chart(self) -> Spec:
        return counts_chart(self.columns, self.layers, self.by, shares=True)


async def adoption_of(view: View, by: str) -> ReleaseShares | None:
    """Count each release's devices by `by`. Return None with one release, or no uploads."""
    filters = {name: value for name, value in view.counting.items() if name != "plan"}
    parameters = (filters | {"by": "day" if by == "hour" else by}).items()
    found = await aggregator.adoption(view.site.store, view.app, parameters, view.now)
    if len(view.releases) < 2 or not found.groups:
        return None
    current = found.groups.index(latest_whole(found.groups, found.by, view.now))
    totals: Counter[str] = Counter()
    for group in found.groups:
        totals.update(group.releases)
    used = [name for name in reversed(found.releases) if totals[name]]
    now = found.groups[current].releases
    largest = sorted(used[1:], key=lambda name: (now.get(name, 0), totals[name]), reverse=True)
    shown = [name for name in used if name in (used[0], *largest[: _RELEASES_SHOWN - 1])]
    if len(used) == len(shown) + 1:  # only one release is left over, so show it by name
        shown = used
    columns = []
    for group in found.groups:
        counts = {name: group.releases.get(name, 0) for name in shown}
        counts[_OTHERS] = group.total - sum(counts.values())
        columns.append(Column(group.group, counts, group.provisional))
    noun = found.of.removesuffix("s")
    has_others = len(used) > len(shown)
    return ReleaseShares(found.by, noun, filters, shown, has_others, columns, columns[current])

"""Taking forged uploads back out of the counts.

An upload is counted as soon as it is tallied, so that device counts do not wait for a partner that
is away. Until it has a verdict it may still be taken out, and nothing may be frozen from it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from hubbub.core.periods import period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._summing import additions_of
from hubbub_aggregator.secure._plan_parcels import PlanParcels, Transaction
from hubbub_analysis.query import Selection
from hubbub_store import QueueEntry, RowLayout, layout_of


async def uncount(
    parcels: PlanParcels, start: int, rows: Sequence[bytes], change: Transaction
) -> None:
    """Add to `change` the removal of all that tallying counted for these rows of one period.

    That is their marks, and their reports of any metric that the plan leaves in local mode.
    """
    plan, alike = parcels.plan, defaultdict[RowLayout, list[bytes]](list)
    for row in rows:
        alike[layout_of(plan, row)].append(row)
    marks = Counter(layout.unpack(row).marks for layout, some in alike.items() for row in some)
    # An operator may have deleted the rows' day and kept their month. A census that holds fewer
    # uploads than these has lost them already, and must not go below zero.
    holding = []
    for census in cells.censuses(plan):
        first = period_start(census.period, start)
        selection = Selection((plan,), first, first + 1)
        found = await cells.read_census(parcels.store, selection, [census])
        if found.uploads.sum() >= sum(marks[code] for code in census.stratum_by_marks):
            holding.append(census)
    for layout, some in alike.items():
        entry = QueueEntry(b"", plan.digest, start, len(some), b"".join(some))
        change.cells.subtract(additions_of(layout, [entry], holding))

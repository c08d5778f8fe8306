"""Entries of the queue become additions to cells, and in secure mode parcels that wait."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from hubbub import Plan
from hubbub_aggregator._cells import Additions, censuses
from hubbub_aggregator._summing import additions_of
from hubbub_aggregator.secure import parcels_of
from hubbub_store import Parcels, QueueEntry, layout_of


class Tallied(NamedTuple):
    """What to commit for some entries of the queue."""

    additions: Additions
    parcels: list[Parcels]  # secure uploads, to wait for a reveal
    unfit: dict[QueueEntry, str]  # the entries that can't be tallied, and why


def tally_entries(plans: Mapping[bytes, Plan], entries: Sequence[QueueEntry]) -> Tallied:
    """Work out what these entries add to the store. `plans` has the published plans, by digest.

    Entries of one layout are added up together. If that fails, they are halved until the entries at
    fault are found, so that those hold up no others.
    """
    tallied, alike = Tallied(Additions(), [], {}), defaultdict(list)
    for entry in entries:
        if (plan := plans.get(entry.digest)) is None:
            tallied.unfit[entry] = f"plan {entry.digest.hex()[:8]} is not published"
            continue
        try:
            alike[layout_of(plan, entry.rows)].append(entry)
        except ValueError as error:
            tallied.unfit[entry] = str(error)
    groups = list(alike.items())
    while groups:
        layout, group = groups.pop()
        try:
            additions = additions_of(layout, group, censuses(layout.plan))
            parcels = _parcels(layout.plan, group)
        except MemoryError:
            raise
        except Exception as error:  # whatever one entry does, those behind it must be tallied
            if len(group) == 1:
                tallied.unfit[group[0]] = f"{type(error).__name__}: {error}"
            else:
                groups += [(layout, group[: len(group) // 2]), (layout, group[len(group) // 2 :])]
        else:
            tallied.additions.extend(additions)
            tallied.parcels.extend(parcels)
    return tallied


def _parcels(plan: Plan, entries: Sequence[QueueEntry]) -> list[Parcels]:
    if not plan.shared:
        return []
    rows = defaultdict(list)
    for entry in entries:
        rows[entry.period].append(entry.rows)
    parcels = (parcels_of(plan, start, b"".join(each)) for start, each in rows.items())
    return [Parcels(plan.digest, each) for each in parcels if each]

"""The cell layer's add, read and delete on each store, against a plain dictionary."""

import random
from collections import Counter

import numpy as np
import pytest

from hubbub.core.periods import DAY, period_end, period_start
from hubbub_aggregator import _cells as cells
from hubbub_aggregator._cells import Additions, Field, Places, Stratum
from hubbub_aggregator._cells.censuses import DELETED_MONTHS_INDEX
from hubbub_aggregator._cells.keys import cell_ids, index_ids, keys_of
from hubbub_aggregator._cells.strata import STRATUM_BITS
from hubbub_analysis.query import Selection
from hubbub_store import Cells
from tests.support.plans import NOTES_FORMAT_1, PEOPLE, plan_of
from tests.support.stores import at

FIRST_DAY = at("2100-01-20")
# A monthly metric whose vector takes two pages, a daily one, segments and counts of devices.
WIDE = plan_of(
    PEOPLE.replace('"sync"]', f"{str([f'f{n}' for n in range(4200)])[1:]}\nmax_items = 2")
)
PLANS = pytest.mark.parametrize("plan", [WIDE, NOTES_FORMAT_1], ids=["marks", "format 1"])


class Model:
    """Holds every count in one dictionary, by (census, start, os, stratum, what is counted)."""

    def __init__(self, plan, seed):
        self.plan, self.rng, self.held = plan, random.Random(seed), Counter()

    def metrics_of(self, census):
        plan = self.plan
        return [n for n, m in plan.metrics.items() if cells.due_census(plan, m.period) is census]

    async def add_anything(self, store, commits=4):
        for _ in range(commits):
            additions, shard = Additions(), self.rng.randrange(store.shards)
            for _ in range(25):
                self._add_to_one_place(additions)
            revision, _ = await store.read_cells(shard, self.plan.digest, [])
            assert await additions.commit(store, shard, revision)

    def _add_to_one_place(self, additions):
        plan, rng = self.plan, self.rng
        census = rng.choice(cells.censuses(plan))
        start = period_start(census.period, FIRST_DAY + DAY * rng.randrange(0, 60, 6))
        os, stratum = rng.randrange(len(plan.segments["os"])), rng.choice(census.strata).code
        place = Places(*np.array([[start], [os], [stratum]]))
        for field in {Field.UPLOADS, rng.choice(list(Field))}:
            count = rng.randint(1, 2 ** rng.randrange(40))
            additions.add_to_census(plan, census, place, field, np.array([count]))
            self.held[census, start, os, stratum, field] += count
        for metric in self.metrics_of(census):
            length = cells.vector_length(plan, metric)
            positions = [length - 1, *rng.choices(range(length), k=rng.choice([1, 5, 1200]))]
            limit = 2 ** rng.randrange(40)
            counts = [rng.randint(-limit, limit) for _ in positions]  # noise can be negative
            places, index = place.take([0] * len(counts)), list(plan.metrics).index(metric)
            additions.add_to_tally(plan, index, places, np.array(positions), np.array(counts))
            for position, count in zip(positions, counts, strict=True):
                self.held[census, start, os, stratum, (metric, position)] += count

    def delete_ended(self, moment):
        for census, start, *rest in list(self.held):
            if period_end(census.period, start) <= moment:
                del self.held[census, start, *rest]

    async def check(self, store):
        for census in cells.censuses(self.plan):
            for split, by_month in ("os", False), (None, False), ("os", True), (None, True):
                expected = Counter()
                for (own, start, os, stratum, what), count in self.held.items():
                    if own is census:
                        when = period_start("month", start) if by_month else start
                        expected[when, os if split else 0, stratum, what] += count
                assert await self._read(store, census, split, by_month) == expected

    async def _read(self, store, census, split, by_month):
        found = await cells.read_census(store, Selection((self.plan,)), [census], split)
        when = [period_start("month", t) if by_month else t for t in found.start.tolist()]
        places = list(zip(when, found.split_index.tolist(), found.stratum.tolist(), strict=True))
        read, distinct = Counter(), sorted(set(places))
        for row, field in np.argwhere(found.counts).tolist():
            read[*places[row], Field(field)] += int(found.counts[row, field])
        rows = np.array([distinct.index(place) for place in places], np.int64)
        whole_months = np.full(len(found.cells.month), by_month)
        for metric in self.metrics_of(census):
            sums, _, _ = await cells.read_tallies(
                store, [self.plan], metric, found, rows, len(distinct), whole_months
            )
            for row, position in np.argwhere(sums).tolist():
                read[*distinct[row], (metric, position)] = int(sums[row, position])
        return read


@PLANS
async def test_what_is_added_and_not_deleted_is_read_back_in_every_sum(store, plan):
    model = Model(plan, seed=1)
    await model.add_anything(store)
    await model.check(store)
    before, middle = len(model.held), FIRST_DAY + 25 * DAY
    await cells.delete_ended(store, plan, middle)
    model.delete_ended(middle)
    assert 0 < len(model.held) < before
    await model.add_anything(store, commits=1)
    await model.check(store)


@PLANS
async def test_add_anything_delete_everything_and_nothing_remains(store, plan):
    async def stored_keys():
        return {key async for each in store.dump() if type(each) is Cells for key in each.values}

    assert await store.add_plan(plan, 0)
    await Model(plan, seed=2).add_anything(store)
    assert len(await stored_keys()) > 100
    await cells.delete_ended(store, plan, FIRST_DAY + 200 * DAY)
    note_of_deleted_months = keys_of(index_ids(DELETED_MONTHS_INDEX)) if plan.count_devices else []
    assert await stored_keys() == set(note_of_deleted_months)


def test_the_codes_of_strata_are_those_that_stores_hold():
    assert Stratum().code == 0
    assert Stratum(new=True, due=frozenset({"day", "month"})).code == 0b11010
    assert Stratum(age="3-5").code == 3


def test_a_key_has_room_for_every_code_of_a_stratum():
    codes = np.arange(1 << STRATUM_BITS)
    keys = keys_of(cell_ids(3, 1, codes, True, DAY))
    assert len(set(keys)) == len(codes)
    assert keys[0x1A] == bytes.fromhex("03 0001 35 00 00000000015180 0000")
    assert keys[-1] == bytes.fromhex("03 0001 ff 0f 00000000015180 0000")

"""Comparisons and searches of followed metrics, from simulated devices in a real store."""

import asyncio
import random

import pytest

from benchmarks.monthly_fleets import month_starts
from hubbub.core.periods import DAY
from hubbub_aggregator import answer, compare, find_changes
from hubbub_analysis.query import BadQuery
from hubbub_lab.devices import Record, SimulatedDevice
from hubbub_store._open import open_store
from tests.support.filling import fill
from tests.support.plans import plan_of

SCHEMA = """
app = "a"
epsilon = 8
yearly_epsilon = {yearly}
send = "early"
count_devices = true
[segments]
os = ["linux", "macos"]
[metrics.crashed]
type = "flag"
period = "month"
"""
ADDED = '[metrics.synced]\ntype = "flag"\nperiod = "month"'
OLD = plan_of(SCHEMA.format(yearly=32), "1.0")
NEW = plan_of(SCHEMA.format(yearly=24) + ADDED, "1.1")
MARCH, APRIL, MAY, JUNE, JULY = month_starts(2030, 3, 4)
RELEASES = [("plan", "1.1"), ("baseline.plan", "1.0")]
IN_JUNE = [("from", "2030-06-01"), ("to", "2030-06-30")]


def uploads():
    """1.0 has newcomers in March and April, and 1.1 in June. 1.1 crashes on Linux's second run."""
    source = random.Random(1)
    for plan, start in ((OLD, MARCH), (OLD, APRIL), (NEW, JUNE), (NEW, JUNE + DAY)):
        for at in range(600):
            segments, crashes = {"os": "macos" if at % 3 else "linux"}, plan is NEW and at % 6 == 0
            runs = [Record(start, segments, {}, True)]
            runs.append(Record(start + 60, segments, {"crashed": crashes}, True))
            runs += [Record(JUNE, segments, {}, True)] * (plan is OLD)
            yield from SimulatedDevice(source).use(plan, runs)


@pytest.fixture(scope="module")
def ask(tmp_path_factory):
    url = str(tmp_path_factory.mktemp("comparing") / "hubbub.db")

    async def with_store(use):
        store = await open_store(url)
        try:
            return await use(store)
        finally:
            await store.close()

    asyncio.run(with_store(lambda store: fill(store, uploads())))
    return lambda asking, *what: asyncio.run(
        with_store(lambda store: asking(store, "a", *what, JULY + 30 * DAY))
    )


def test_the_baseline_is_the_periods_in_which_its_release_had_newcomers(ask):
    comparison = ask(compare, "crashed", RELEASES + IN_JUNE)
    assert (comparison.baseline.first_day, comparison.baseline.last_day) == (
        "2030-03-01",
        "2030-04-30",
    )
    assert comparison.baseline.filters == {"plan": "1.0", "from": "2030-03-01", "to": "2030-04-30"}
    (change,) = comparison.changes
    assert change.real and 0 < change.among_new.low < 1 / 6 < change.among_new.high


def test_a_baseline_keeps_the_dates_given_for_it_even_without_newcomers(ask):
    comparison = ask(compare, "crashed", [*RELEASES, *IN_JUNE, ("baseline.from", "2030-06-01")])
    assert (comparison.baseline.first_day, comparison.baseline.new) == ("2030-06-01", 0)
    assert (comparison.changes[0].verdict, comparison.changes[0].doubt) == (
        "differs",
        "no_newcomers",
    )


def test_a_search_names_the_segment_in_which_a_change_lies(ask):
    found = ask(find_changes, ["crashed", "synced"], RELEASES)
    (linux,) = found["crashed"].within
    assert (linux.segment, linux.value, linux.changes[0].real) == ("os", "linux", True)
    assert linux.changes[0].evidence.low < 0.5 < linux.changes[0].evidence.high
    assert isinstance(found["synced"].whole, BadQuery)


def test_an_answer_warns_where_a_stricter_release_may_have_stopped_check_ins(ask):
    def is_warned(*parameters):
        return "makes no more check-ins" in " ".join(ask(answer, "crashed", parameters).warnings)

    assert is_warned(*IN_JUNE)
    assert not is_warned(("plan", "1.1"))
    assert not is_warned(("to", "2030-03-31"))


def test_a_range_whose_releases_lack_the_metric_is_not_said_to_have_no_uploads(ask):
    march, may = (
        ask(answer, "synced", [("from", day), ("to", day)]) for day in ("2030-03-01", "2030-05-01")
    )
    assert (march.reason, may.reason) == ("not_collected", "no_uploads")
    assert "releases that do not collect this metric" in march.why_missing

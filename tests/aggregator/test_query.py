"""Queries, from a real store that holds seeded uploads."""

import asyncio
import json
import random
import threading
from datetime import UTC, datetime

import msgspec
import pytest

from hubbub import PlanError
from hubbub.core.seal import draw_reports, segment_indexes
from hubbub_aggregator import (
    _answering,
    activity,
    answer,
    compare,
    publish,
    sharing_reads,
    tally_pending,
)
from hubbub_analysis._text import showing
from hubbub_analysis.query import BadQuery, NotFound
from hubbub_store._open import open_store
from hubbub_store._protocol import NewUploads
from hubbub_store._rows import RowLayout
from tests.support.plans import NOTES, plan_of

DAY = 86_400
FIRST = int(datetime(2026, 12, 1, tzinfo=UTC).timestamp())
NOW = FIRST + 20 * DAY
CENTURY = 36_500 * DAY


def one_metric(table, epsilon=4, top="", label=None):
    return plan_of(f'app = "a"\nepsilon = {epsilon}\n{top}\n[metrics.m]\n{table}', label)


class Crowd:
    def __init__(self, store):
        self.store, self.source = store, random.Random(1)

    async def send(self, plan, count, values, day=0, honest=True, **segments):
        await publish(self.store, plan)
        held = {name: plan.metrics[name].hold(value) for name, value in values.items()}
        layout, indexes = RowLayout(plan), segment_indexes(plan, segments)
        below = self.source.randrange if honest else lambda choices: choices - 1
        rows = [layout.pack(indexes, draw_reports(plan, held, below)) for _ in range(count)]
        ids = [self.source.randbytes(16) for _ in rows]
        await self.store.append([NewUploads(plan, FIRST + day * DAY, ids, rows)], CENTURY)
        await tally_pending(self.store)

    async def ask(self, parameters=(), metric="m", app="a", answering=answer):
        found = await answering(self.store, app, metric, list(dict(parameters).items()), NOW)
        return json.loads(json.dumps(msgspec.to_builtins(found), allow_nan=False))


@pytest.fixture
async def crowd(tmp_path):
    store = await open_store(str(tmp_path / "hubbub.db"))
    yield Crowd(store)
    await store.close()


def by_name(answer, key="items"):
    return {row["name"]: row for row in answer[key]}


def holds(figure, truth, within):
    return figure["low"] <= truth <= figure["high"] and figure["high"] - figure["low"] < within


async def test_the_two_coin_survey_gives_a_third_back(crowd):
    plan = one_metric('type = "flag"', epsilon=1.0986122886681098)
    await publish(crowd.store, plan)
    rows = [RowLayout(plan).pack([], {0: bytes([at >= 500])}) for at in range(1200)]  # 5/12 "yes"
    ids = [crowd.source.randbytes(16) for _ in rows]
    await crowd.store.append([NewUploads(plan, FIRST, ids, rows)], CENTURY)
    await tally_pending(crowd.store)
    (item,) = (await crowd.ask())["items"]
    assert (item["name"], item["share"]) == ("true", pytest.approx(1 / 3))
    assert item["std_error"] == pytest.approx((0.75 / 1200) ** 0.5)


async def test_every_type_of_metric_is_estimated_from_sampled_reports(crowd):
    plan = plan_of(NOTES)
    busy = {"features": {"export", "sync"}, "theme": "dark", "notes_written": 80, "startup_ms": 300}
    await crowd.send(plan, 6000, busy | {"crashed": True})
    await crowd.send(plan, 14_000, {"features": {"export"}, "startup_ms": 100})
    strict = {"confidence": "0.999"}
    answers = {name: await crowd.ask(strict, name, "notes") for name in plan.metrics}
    assert sum(answer["reports"] for answer in answers.values()) == 20_000

    features = answers["features"]
    assert [item["name"] for item in features["items"]] == ["export", "sync", "search"]
    assert [item["above_zero"] for item in features["items"]] == [True, True, False]
    assert holds(by_name(features)["sync"], 0.3, 0.08)
    assert holds(features["at_cap"], 0.3, 0.08)
    assert "max_items" in features["warnings"][0]

    theme = answers["theme"]
    assert holds(theme["unrecorded"], 0.7, 0.08)
    total = sum(item["share"] for item in theme["items"]) + theme["unrecorded"]["value"]
    assert total == pytest.approx(1)

    assert holds(answers["crashed"]["items"][0], 0.3, 0.08)
    assert holds(answers["notes_written"]["mean"], 15, 3)

    startup = answers["startup_ms"]
    assert [item["name"] for item in startup["items"]][::2] == [
        "up to 100",
        "250 to 500",
        "over 1000",
    ]
    assert holds(startup["items"][0], 0.7, 0.08)
    bounds = {name: (each["low"], each["high"]) for name, each in startup["quantiles"].items()}
    assert (bounds["median"], bounds["p90"]) == ((None, 100), (250, 500))


async def test_a_mean_is_over_those_who_recorded_or_else_the_whole_range(crowd):
    plan = one_metric('type = "number"\nmin = 10\nmax = 20')
    await crowd.send(plan, 3000, {})
    nobody = await crowd.ask()
    assert (nobody["mean"]["low"], nobody["mean"]["high"]) == (10, 20)
    assert "anywhere" in nobody["warnings"][0]
    await crowd.send(plan, 3000, {"m": 12})
    assert holds((await crowd.ask())["mean"], 12, 0.4)


async def test_ranges_segments_and_groups(crowd):
    plan = one_metric('type = "flag"', top='[segments]\nos = ["linux", "macos"]')
    await crowd.send(plan, 400, {"m": True}, day=0, os="linux")
    await crowd.send(plan, 200, {}, day=1, os="macos")
    await crowd.send(plan, 99, {}, day=19, os="beos")

    async def uploads(**parameters):
        return (await crowd.ask(parameters))["uploads"]

    assert await uploads(to="2026-12-02") == 600
    assert await uploads(**{"from": "2026-12-02", "to": "2026-12-02"}) == 200
    assert await uploads(**{"segment.os": "other", "plan": ""}) == 99
    days = (await crowd.ask({"by": "period"}))["groups"]
    assert [(day["group"], day["provisional"], day["suppressed"]) for day in days] == [
        ("2026-12-01", False, False),
        ("2026-12-02", False, False),
        ("2026-12-20", True, True),
    ]
    assert days[2]["items"] == []
    systems = (await crowd.ask({"by": "segment.os"}))["groups"]
    assert [each["group"] for each in systems] == ["linux", "macos", "other"]
    assert holds(systems[0]["items"][0], 1, 0.05)
    assert [day.uploads for day in await activity(crowd.store, "a", [], NOW)] == [400, 200, 99]


async def test_a_week_counts_whole_when_the_range_touches_it(crowd):
    await crowd.send(one_metric('type = "flag"', top='period = "week"'), 100, {}, day=6)
    answer = await crowd.ask({"from": "2026-12-09", "to": "2026-12-09"})
    assert (answer["uploads"], answer["from"], answer["to"]) == (100, "2026-12-07", "2026-12-13")


async def test_plans_merge_by_uploads_across_items_order_epsilon_and_cap(crowd):
    old = one_metric('type = "set"\nitems = ["a", "b", "gone"]\nmax_items = 1', 2, label="1")
    more = '\n[metrics.x]\ntype = "flag"\nweight = 3'
    new = one_metric('type = "set"\nitems = ["new", "b", "a"]' + more, 3, label="2")
    await crowd.send(old, 6000, {"m": "a"})
    await crowd.send(new, 18_000, {"m": {"b", "new"}})
    answer = await crowd.ask({"by": "plan", "confidence": "0.999"})
    items = by_name(answer)
    for name, truth, uploads in [("a", 0.25, 24_000), ("b", 0.75, 24_000), ("new", 1, 18_000)]:
        assert holds(items[name], truth, 0.09)
        assert items[name]["uploads"] == uploads
    assert holds(items["gone"], 0, 0.05)
    assert [(each["group"], each["uploads"]) for each in answer["groups"]] == [
        ("1", 6000),
        ("2", 18_000),
    ]
    assert set(by_name(await crowd.ask({"plan": "1"}))) == {"a", "b", "gone"}
    comparison = await crowd.ask({"plan": "2", "baseline.plan": "1"}, answering=compare)
    assert set(by_name(comparison, "changes")) == {"a", "b"}
    assert "max_items" in comparison["warnings"][0]


async def test_the_largest_crowd_applies_to_the_answer_and_to_each_item(crowd):
    await crowd.send(one_metric('type = "choice"\nitems = ["a"]'), 150, {"m": "a"})
    newer = one_metric('type = "choice"\nitems = ["a", "b"]', top="min_crowd = 200")
    await crowd.send(newer, 10, {"m": "b"})
    answer = await crowd.ask()
    assert (answer["suppressed"], answer["items"], answer["unrecorded"]) == (True, [], None)
    await crowd.send(newer, 100, {"m": "b"})
    assert list(by_name(await crowd.ask())) == ["a"]


async def test_a_comparison_calls_only_the_real_change_real(crowd):
    plan = one_metric(f'type = "choice"\nitems = {[str(n) for n in range(100)]}')
    for day, moved in ((0, "0"), (1, "1")):
        await crowd.send(plan, 1000, {"m": moved}, day)
        await crowd.send(plan, 4000, {"m": "2"}, day)
    days = {"from": "2026-12-02", "baseline.from": "", "baseline.to": "2026-12-01"}
    comparison = await crowd.ask(days, answering=compare)
    changes = by_name(comparison, "changes")
    assert {name for name, change in changes.items() if change["real"]} == {"0", "1"}
    assert holds(changes["0"], -0.2, 0.07)
    assert comparison["warnings"] == []
    overlapping = await crowd.ask({"baseline.to": "2026-12-01"}, answering=compare)
    assert "share some uploads" in overlapping["warnings"][0]


@pytest.mark.parametrize("table", ['type = "flag"', 'type = "number"\nmin = 0\nmax = 1'])
async def test_tallies_that_honest_devices_cannot_give_are_flagged(crowd, table):
    plan = one_metric(table, epsilon=1)
    await crowd.send(plan, 2000, {})
    assert not any("impossible" in warning for warning in (await crowd.ask())["warnings"])
    await crowd.send(plan, 2000, {}, honest=False)
    assert any("impossible" in warning for warning in (await crowd.ask())["warnings"])


async def test_a_forgotten_publish_does_not_look_like_an_unused_app(crowd):
    await publish(crowd.store, one_metric('type = "flag"'))
    assert (await crowd.ask())["warnings"] == []
    await crowd.store.count_rejections(NOW, {("", "unknown_plan"): 7})
    assert "hubbub publish" in (await crowd.ask())["warnings"][0]


async def test_refusals_are_weighed_against_recent_uploads_whatever_the_range(crowd):
    plan = one_metric('type = "flag"')
    await crowd.send(plan, 2000, {})
    await crowd.store.count_rejections(NOW, {("", "unknown_plan"): 7})
    assert len((await crowd.ask())["warnings"]) == 1
    await crowd.send(plan, 2000, {}, day=19)
    assert (await crowd.ask({"to": "2026-11-01"}))["warnings"] == []


async def test_searches_for_text_hold_up_no_other_query_and_no_tallying(crowd, monkeypatch):
    await crowd.send(one_metric('type = "text"'), 200, {})
    released = threading.Event()
    monkeypatch.setattr(showing, "search", lambda sketch: () if released.wait(60) else None)
    searches = [asyncio.create_task(crowd.ask()) for _ in range(40)]  # more than any shared pool
    try:
        await asyncio.sleep(0.5)
        await asyncio.wait_for(crowd.send(one_metric('type = "text"'), 1, {}), 30)
        assert (await asyncio.wait_for(crowd.ask({"item": "x"}), 30))["uploads"] == 201
        assert not any(search.done() for search in searches)
    finally:
        released.set()
        await asyncio.gather(*searches)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("from", "12/01/2026"),
        ("to", "2026-02-30"),
        ("confidence", "95"),
        ("confidence", "nan"),
        ("plan", "9.9"),
        ("by", "segment.os"),
        ("segment.os", "linux"),
        ("item", "false"),
        ("form", "2026-12-01"),
        ("baseline.plan", "1"),
    ],
)
async def test_a_bad_parameter_is_named(crowd, name, value):
    await publish(crowd.store, one_metric('type = "flag"'))
    with pytest.raises(BadQuery, match=f"^{name}: "):
        await crowd.ask({name: value})


@pytest.mark.parametrize("period", ["hour", "day", "week", "month"])
async def test_the_widest_dates_are_a_range_like_any_other(crowd, period):
    await crowd.send(one_metric('type = "flag"', top=f'period = "{period}"'), 100, {}, day=62)
    assert (await crowd.ask({"from": "0001-01-01", "to": "9999-12-31"}))["uploads"] == 100


async def test_an_unknown_app_or_metric_lists_the_known_ones(crowd):
    await publish(crowd.store, one_metric('type = "flag"'))
    with pytest.raises(NotFound, match=r"no app 'b'\. Known: a\."):
        await crowd.ask(app="b")
    with pytest.raises(NotFound, match=r"no metric 'n'\. Known: m\."):
        await crowd.ask(metric="n")


@pytest.mark.parametrize(
    ("old", "new", "key"),
    [
        ("epsilon = 4.0", 'epsilon = 4.0\nperiod = "week"', "period"),
        ('type = "choice"', 'type = "set"', "metrics.theme.type"),
        ("max = 50", "max = 60", "metrics.notes_written.max"),
        ('combine = "sum"', 'combine = "max"', "metrics.notes_written.combine"),
        ("default = 0", "", "metrics.notes_written.default"),
        ("1000]", "1000, 2000]", "metrics.startup_ms.buckets"),
    ],
)
async def test_publish_refuses_a_change_of_meaning(crowd, old, new, key):
    assert await publish(crowd.store, plan_of(NOTES))
    assert not await publish(crowd.store, plan_of(NOTES))
    with pytest.raises(PlanError, match=f"^{key}: "):
        await publish(crowd.store, plan_of(NOTES.replace(old, new)))
    assert await crowd.store.plans() == [plan_of(NOTES)]


async def test_the_queries_of_one_page_share_reads_and_keep_their_own_filters(crowd, monkeypatch):
    for label, day, system, count in (("1", 0, "linux", 100), ("2", 1, "macos", 200)):
        await crowd.send(plan_of(NOTES, label), count, {}, day, os=system)
    reads, read_many = [], crowd.store.read_many
    monkeypatch.setattr(crowd.store, "read_many", lambda *it: reads.append(it) or read_many(*it))

    async def uploads(parameters=(), metric="features"):
        return (await crowd.ask(parameters, metric, "notes"))["uploads"]

    with sharing_reads():
        assert await uploads() == 300
        reads.clear()
        assert (await uploads(metric="startup_ms"), len(reads)) == (300, 1)
        filters = [{"plan": "1"}, {"to": "2026-12-01"}, {"segment.os": "linux"}]
        assert [await uploads(each) for each in filters] == [100] * 3
        assert await uploads({"from": "2026-12-02"}) == 200
        split = await crowd.ask({"by": "segment.os"}, "features", "notes")
        assert [each["uploads"] for each in split["groups"]] == [100, 200]
    await crowd.send(plan_of(NOTES, "2"), 50, {}, 40, os="windows")
    assert await uploads() == 350


async def test_the_queries_of_one_page_read_the_plans_once(crowd, monkeypatch):
    await crowd.send(plan_of(NOTES), 10, {}, os="linux")
    await crowd.send(one_metric('type = "flag"'), 20, {})
    reads, plans = [], crowd.store.plans
    monkeypatch.setattr(crowd.store, "plans", lambda: reads.append(1) or plans())
    with sharing_reads():
        found = [await activity(crowd.store, app, (), NOW) for app in ("notes", "a", "a")]
        assert ([each[0].uploads for each in found], len(reads)) == ([10, 20, 20], 1)
        with pytest.raises(NotFound, match="notes"):
            await activity(crowd.store, "note", (), NOW)


@pytest.mark.parametrize("kind", ['type = "choice"', 'type = "set"\nmax_items = 2'])
async def test_estimating_a_few_groups_at_a_time_changes_no_answer(crowd, monkeypatch, kind):
    # The second release adds items, which also puts the set's cap into force.
    for label, items, days in (("1", ["x", "y"], range(4)), ("2", list("wxyz"), range(4, 7))):
        plan = one_metric(f"{kind}\nitems = {items}", top="min_crowd = 50", label=label)
        for day in days:
            await crowd.send(plan, 10 if day == 2 else 60 + day, {"m": "x"}, day)
    query = [("by", "period"), ("item", "x"), ("item", "z")]
    at_once = await answer(crowd.store, "a", "m", query, NOW)

    sizes, estimate_groups = [], _answering.estimate_groups
    monkeypatch.setattr(_answering, "_COUNTS_AT_ONCE", 1)
    monkeypatch.setattr(
        _answering, "estimate_groups", lambda *it: sizes.append(len(it[3])) or estimate_groups(*it)
    )
    assert await answer(crowd.store, "a", "m", query, NOW) == at_once
    assert 1 < max(sizes) < len(at_once.groups) == 7

"""The demo's schemas, the truth that it prints, and the changes that it plants."""

import tomllib
from pathlib import Path

from hubbub.core.periods import DAY
from hubbub_aggregator import find_changes
from hubbub_cli._starter import starter_text
from hubbub_lab.demo import APP, DEVICES, NEW, OLD, Truth, daily_uploads, release_plans
from hubbub_lab.devices import Record
from hubbub_store import opened
from tests.support.clocks import NOW
from tests.support.filling import fill

EXAMPLES = Path(__file__).parents[2] / "examples" / "notes"


def test_every_release_has_a_budget_and_follows_its_sets_and_flags():
    for plan in release_plans():
        followed = {name for name, metric in plan.metrics.items() if metric.followed}
        assert (plan.budget.answers, followed) == (4, {"features", "crashed", "plugins"})


def test_the_secure_demo_has_the_settings_that_init_writes():
    def settings(text):
        schema = tomllib.loads(text)
        return {key: schema[key] for key in schema.keys() - {"metrics", "segments"}}

    written = starter_text("notes", None, "partner.json")
    assert settings((EXAMPLES / "secure.toml").read_text()) == settings(written)


def test_the_truth_is_all_that_was_done_by_the_devices_whose_month_asks():
    *_, old, new = release_plans()
    truth = Truth()

    def use(device, plan, day, *features):
        truth.add(device, plan, [Record(day * DAY, {}, {"features": frozenset(features)})])

    use(1, old, 0)
    use(1, old, 1, "sync")
    use(1, new, 2, "sync", "backlinks")
    use(1, new, 40, "backlinks")
    use(2, new, 3)
    assert truth.share("features", "sync") == 1 / 3
    assert truth.share("features", "backlinks") == 1 / 2


async def test_what_changed_names_the_planted_changes_and_no_others(tmp_path):
    """The crashes need the demo's full size. Uploads with nothing due are left out, for speed."""
    plans = release_plans()
    uploads = (it for day in daily_uploads(plans, DEVICES, NOW) for it in day if it.marks.due)
    async with opened(str(tmp_path / "hubbub.db")) as store:
        await fill(store, uploads)
        releases = [("plan", NEW), ("baseline.plan", OLD)]
        found = await find_changes(store, APP, list(plans[-1].metrics), releases, NOW)
    overall = {(name, it.name) for name in found for it in found[name].whole.all_changes if it.real}
    within = {
        (name, each.value)
        for name in found
        for each in found[name].within
        if any(change.real for change in each.changes)
    }
    assert ("features", "search") in overall and ("crashed", "linux") in within
    assert {name for name, _ in overall | within} == {"features", "crashed", "startup_ms"}
    assert {item for name, item in overall if name == "features"} == {"search"}
    assert {system for name, system in within if name == "crashed"} == {"linux"}
    assert [each.name for each in found["features"].whole.unmatched] == ["backlinks"]

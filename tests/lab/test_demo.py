"""The demo's schemas, and the truth that it prints."""

import tomllib
from pathlib import Path

from hubbub.core.periods import DAY
from hubbub_cli._starter import starter_text
from hubbub_lab.demo import Truth, release_plans
from hubbub_lab.devices import Record

EXAMPLES = Path(__file__).parents[2] / "examples" / "notes"


def test_every_release_has_a_budget_and_follows_its_sets_and_flags():
    for plan in release_plans():
        followed = {name for name, metric in plan.metrics.items() if metric.followed}
        assert (plan.budget.answers, followed) == (4, {"features", "crashed", "plugins"})


def test_the_secure_demo_has_the_settings_that_init_writes():
    def settings(text):
        schema = tomllib.loads(text)
        return {key: schema[key] for key in schema.keys() - {"metrics", "segments"}}

    written = starter_text("notes", {}, "partner.json")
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

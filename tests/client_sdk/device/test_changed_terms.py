"""Records, settings and yeses when the plan changes, or two versions of an app take turns."""

import pytest

from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, people_plan
from tests.support.plans import SECURE, plan_of

COUNTED = 'send = "early"\ncount_devices = true'


def plan(epsilon=4, top=COUNTED, items=("export", "sync"), end="", daily=False):
    period = 'period = "month"' if "early" in top and not daily else ""
    return plan_of(f"""
        app = "notes"
        epsilon = {epsilon}
        {top}
        [metrics.features]
        type = "set"
        items = {list(items)}
        {period}
        [metrics.theme]
        type = "choice"
        items = ["light", "dark"]
        sticky = true
        {period}
        {end}
    """)


def flush(app, *records):
    client = app.client()
    for record in records:
        client.record(*record)
    client.flush(30)
    client.close()


def flag(period, epsilon, end=""):
    top = f'app = "notes"\nepsilon = {epsilon}\nperiod = "{period}"'
    return plan_of(f'{top}\n[metrics.crashed]\ntype = "flag"\n{end}')


@pytest.mark.parametrize(
    ("agreed", "later", "reason"),
    [
        (flag("day", 1), flag("month", 20), "one upload rises from 1 to 20"),
        (flag("month", 4, SECURE), flag("month", 1), "each device's noisy answer is seen"),
    ],
)
def test_a_yes_does_not_cover_a_plan_that_tells_more_at_once(app, agreed, later, reason):
    app.ship(agreed)
    app.client(consent="opt-in").opt_in()
    app.ship(later)
    status = app.client(consent="opt-in").status()
    assert status.should_ask and reason in status.off_because


def test_two_versions_with_different_terms_are_each_asked_once(app):
    asked = []
    for version in [flag("day", 1), flag("month", 20)] * 3:
        app.ship(version)
        client = app.client(consent="opt-in")
        asked.append(client.status().should_ask)
        if asked[-1]:
            client.opt_in()
        client.close()
    assert asked == [True, True, False, False, False, False]
    app.client().opt_out()
    app.client().opt_in()  # to the second alone
    app.ship(flag("day", 1))
    assert app.client().status().should_ask


MONTHLY = 'period = "month"'


def test_an_open_month_is_left_out_when_it_may_not_carry_what_follows(app, collector, seals):
    app.ship(plan(20, MONTHLY))
    app.visit(("features", "export"))
    app.ship(plan(1, MONTHLY, end=SECURE))
    app.clock.advance(days=5)
    app.visit(("features", "sync"))
    app.clock.advance(days=10)
    flush(app)
    assert (collector.periods(), list(seals.values())) == ([MONDAY + 11 * DAY], [{}])


def test_an_open_month_moves_to_a_plan_that_protects_better(app, collector, seals):
    app.ship(plan(20, MONTHLY))
    app.visit(("features", "export"))
    app.ship(stricter := plan(1, MONTHLY))
    flush(app, ("features", "sync"))
    assert [upload.plan for upload in collector.uploads()] == [stricter.digest]
    assert list(seals.values()) == [{"features": ["export", "sync"]}]


def test_an_open_early_period_leaves_better_protected_records_for_later(app, collector, seals):
    app.ship(people_plan(20))
    app.run("t = client(); t.record('daily', 1); t.status(); os._exit(0)")
    app.ship(people_plan(1))
    app.visit(("daily", 10))
    app.clock.advance(days=1)
    app.visit()
    assert list(seals.values()) == [{"daily": 1}, {"daily": 10}]


@pytest.mark.parametrize("top", [COUNTED, MONTHLY])
@pytest.mark.parametrize(
    ("before", "after", "is_sent"),
    [
        ({"end": SECURE}, {"epsilon": 20}, False),
        ({}, {"epsilon": 5}, False),
        ({}, {"epsilon": 3}, 1),
    ],
)
def test_a_setting_is_not_sent_on_worse_terms(app, seals, top, before, after, is_sent):
    app.ship(plan(top=top, **before))
    flush(app, ("theme", "dark"))
    app.ship(plan(top=top, **after))
    for _ in range(2):
        app.clock.advance(days=31)
        flush(app)
    assert ["theme" in each for each in seals.values()] == [True, is_sent, is_sent]


@pytest.mark.parametrize("top", [COUNTED, ""])
def test_nothing_made_for_one_recipient_reaches_the_next(app, collector, seals, top):
    collector.reply = "hang up"
    app.ship(plan(top=f'recipient = "Acme"\n{top}'))
    flush(app, ("theme", "dark"))
    app.clock.advance(days=1)
    app.visit(("features", "export"))
    collector.reply = None
    collector.requests.clear()
    seals.clear()
    app.ship(other := plan(top=f'recipient = "Other"\n{top}'))
    for days in (0, 31, 31):
        app.clock.advance(days=days)
        flush(app)
    assert {upload.plan for upload in collector.uploads()} == {other.digest}
    assert not any(seals.values())


@pytest.mark.parametrize("consent", ["opt-in", "opt-out"])
def test_only_the_first_recipient_to_be_named_inherits_a_yes_and_a_setting(app, seals, consent):
    app.ship(plan())
    if consent == "opt-in":
        app.client().opt_in()
    flush(app, ("theme", "dark"))
    for recipient in ("Acme", "Other", "Other"):
        app.ship(plan(top=f'recipient = "{recipient}"\n{COUNTED}'))
        app.clock.advance(days=31)
        flush(app)
    sent = ["theme" in each for each in seals.values()]
    assert sent == [True, True, False, False][: 2 if consent == "opt-in" else 4]


@pytest.mark.parametrize("upgrade", [{"epsilon": 4.1}, {"epsilon": 1, "end": SECURE}], ids=str)
def test_a_report_whose_records_were_dropped_is_left_out(app, collector, seals, upgrade):
    app.ship(people_plan())
    app.visit()
    app.visit(("daily", 1), ("monthly", 1))
    app.ship(people_plan(**upgrade))
    for days in (1, 1, 14, 31):
        app.clock.advance(days=days)
        app.visit(("monthly", 10))
    marks = collector.marks()[1:]
    assert [sorted(each.due) for each in marks] == [[], ["day"], ["day"], ["day", "month"]]
    assert ["month" in each.first for each in marks] == [False, False, True, True]
    assert list(seals.values())[-1] == {"monthly": 10}


NEW_METRICS = """
    [metrics.shared]
    type = "flag"
    [metrics.vim_keys]
    type = "flag"
    sticky = true
"""
OLDER = plan(daily=True)
NEWER = plan(items=("export", "sync", "ai"), end=NEW_METRICS, daily=True)
RECORDS = (("features", ["ai", "sync"]), ("shared",), ("vim_keys",))


@pytest.mark.parametrize("older_makes_an_upload", [False, True])
def test_an_older_version_erases_nothing_of_a_newer_one(app, seals, older_makes_an_upload):
    app.ship(NEWER)
    app.visit()
    app.visit(*RECORDS)
    app.ship(OLDER)
    app.clock.advance(days=older_makes_an_upload)
    app.visit(("features", "export"))
    app.ship(NEWER)
    app.clock.advance(days=1)
    app.visit()
    both = ["export", "sync"]
    _, *by_older, by_newer = seals.values()
    assert by_older == [{"features": both}] * older_makes_an_upload
    features = ["ai"] if older_makes_an_upload else ["ai", *both]
    assert by_newer == {"features": features, "shared": True, "vim_keys": True}


def test_an_older_version_adds_to_what_a_newer_one_follows(app, seals):
    # It is the only metric, so that it is sure to be drawn.
    schema = f'app = "notes"\nepsilon = 4\n{COUNTED}\n[metrics.features]\ntype = "set"\n{MONTHLY}\n'
    app.ship(plan_of(schema + 'items = ["export", "ai"]'))
    app.visit()
    app.visit()
    app.visit(("features", "ai"))
    app.ship(plan_of(schema + 'items = ["export"]'))
    app.clock.advance(seconds=60)
    app.visit(("features", "export"))
    assert list(seals.values()) == [{}, {}, {"features": ["ai", "export"]}]


def test_what_no_version_sends_is_erased_after_two_months(app):
    app.ship(NEWER)
    app.visit()
    app.visit(*RECORDS)
    app.ship(OLDER)
    kept = []
    for _ in range(4):
        app.clock.advance(days=31)
        app.visit()
        kept.append("notes@values" in app.files())
    assert kept == [True, True, True, False]

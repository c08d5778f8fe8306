"""A year's budget and a followed set, as an app sees them."""

import pytest

from hubbub._device import files
from hubbub.core.periods import DAY, HOUR, MOST_IN_12_MONTHS, period_end, period_start
from hubbub.core.yearly import local_budget
from tests.support.apps import ITEMS
from tests.support.collectors import unpack
from tests.support.plans import SECURE, plan_of
from tests.support.servers import wait_until

NEW_YEAR = 1_798_761_600


def followed(top="epsilon = 4\nyearly_epsilon = 16", end="", label=None):
    return plan_of(
        f'app = "notes"\n{top}\nsend = "early"\ncount_devices = true\n'
        f'[metrics.used]\ntype = "set"\nperiod = "month"\nitems = {ITEMS}\n{end}',
        label,
    )


@pytest.fixture(autouse=True)
def january(app):
    app.ship(followed())
    app.clock.now = NEW_YEAR + HOUR


def numbers(collector):
    return [marks.check_in for marks in collector.marks() if marks.due]


def months(app, count):
    for _ in range(count):
        status = app.visit()
        app.clock.now = period_end("month", period_start("month", app.clock.now)) + HOUR
    return status


def answered(collector):
    return [bool(each.answered) for each in collector.marks() if "month" in each.first]


def test_each_check_in_waits_for_its_gap_and_covers_what_is_new(app, collector, seals):
    pauses = [0, 0, 59, 1, 299, 1, 900, DAY - 1, 1, 7 * DAY, 9 * DAY, 16 * DAY]
    items = {0: "sync", 1: "sync", 2: "export", 10: "search"}
    made = []
    for run, pause in enumerate(pauses):
        app.clock.advance(seconds=pause)
        app.visit(*[("used", items[run])] if run in items else [])
        made.append(len(numbers(collector)))
    assert made == [1, 2, 2, 3, 3, 4, 5, 5, 6, 7, 7, 9]
    assert numbers(collector) == [1, 2, 3, 4, 5, 6, 7, 8, 1]
    assert [each["used"] for each in seals.values() if each] == [["sync"], ["export"], ["search"]]
    assert app.visit().epsilon_spent in (4, 8)  # January, and February if that is its turn


def test_nothing_is_carried_into_the_next_month(app, collector, seals):
    app.visit()
    app.visit()
    assert app.visit(("used", "sync")).recorded == {"used": ["sync"]}
    app.clock.advance(days=39)  # too late to close January
    assert app.visit().recorded == {}
    assert (numbers(collector), any(seals.values())) == ([1, 2, 1], False)
    assert "notes@values" not in app.files()


def test_a_flush_and_the_exit_after_it_make_one_check_in(app, collector):
    client = app.client()
    assert client.flush(30)
    client.close()
    assert numbers(collector) == [1]


def test_after_the_values_are_lost_no_item_is_covered(app, seals):
    app.visit(("used", "sync"))
    (app.state / "notes@values").unlink()
    app.visit(("used", ["sync", "export"]))
    assert list(seals.values()) == [{"used": ["sync"]}, {}]


def test_later_records_never_pass_for_the_lost_ones(app, seals):
    app.visit(("used", "sync"))
    (app.state / "notes@values").unlink()
    for item in ("export", "sync", "search"):  # after the first, the file has one item again
        app.clock.advance(seconds=HOUR)
        app.visit(("used", item))
    assert list(seals.values()) == [{"used": ["sync"]}, {}, {}, {}]


@pytest.mark.parametrize("pause", [5, DAY])
def test_the_run_after_a_killed_first_run_checks_in_as_it_ends(app, collector, seals, pause):
    app.run("client()\nos._exit(0)")
    app.clock.advance(seconds=pause)
    client = app.client()
    wait_until(collector.uploads)  # the killed run's upload is made as this run begins
    client.record("used", "sync")
    client.close()
    assert numbers(collector) == [1, 2]
    assert [each for each in seals.values() if each] == [{"used": ["sync"]}]


@pytest.mark.parametrize(
    ("later", "goes_on"),
    [
        (followed(label="2"), True),
        (followed("epsilon = 5\nyearly_epsilon = 20"), True),
        (followed("epsilon = 3\nyearly_epsilon = 16"), False),
        (followed("epsilon = 4\nyearly_epsilon = 12"), False),
        (followed("yearly_epsilon = 16", SECURE), False),
    ],
)
def test_check_ins_keep_their_plan_or_stop(app, collector, later, goes_on):
    app.visit()
    app.ship(later)
    app.visit()
    assert [each.plan for each in collector.uploads()] == [followed().digest] * (1 + goes_on)
    assert [each.spanning for each in collector.marks()[1:]] == [{"month"}] * goes_on


def test_an_opt_out_erases_the_ticket_and_refunds_nothing(app, collector):
    app.visit()
    app.client().opt_out()
    assert b"tickets" not in app.files()["notes@state"]
    app.client().opt_in()
    app.close()
    assert (numbers(collector), app.visit().epsilon_this_year) == ([1], 4)


def test_the_status_tells_what_was_spent_from_what_is_charged_ahead(app):
    client = app.client()
    client.record("used", "sync")
    shown = str(client.status())
    assert "Epsilon spent: 0 (0 at delta 1e-06).\n" in shown
    assert "months: 4, including any answer that is still to be sent." in shown


@pytest.mark.parametrize("turn", range(4))
def test_a_new_device_answers_at_once_and_then_in_its_turn(app, collector, monkeypatch, turn):
    monkeypatch.setattr(files, "random_number", lambda: turn)
    status = months(app, 13)
    assert answered(collector) == [month == 0 or month % 4 == turn for month in range(13)]
    assert status.epsilon_this_year == 12
    silent = [each for each in collector.uploads() if each.marks >> 15 & 1]
    assert len(silent) >= 8 and not any(each.reports for each in silent)


def test_spending_without_a_budget_does_not_count_against_one(app, collector, monkeypatch):
    monkeypatch.setattr(files, "random_number", lambda: 0)
    app.ship(followed("epsilon = 4"))
    months(app, 8)
    app.ship(followed())
    assert months(app, 1).epsilon_this_year == 36
    assert all(answered(collector))


def test_the_ledger_has_the_last_word_after_a_smaller_budget(app, collector, monkeypatch):
    monkeypatch.setattr(files, "random_number", lambda: 0)
    app.ship(followed("epsilon = 4\nyearly_epsilon = 48"))
    months(app, 4)
    app.ship(followed())
    months(app, 9)
    assert answered(collector) == [True] * 4 + [False] * 8 + [True]


def test_a_damaged_ledger_gives_no_answer_for_a_year(app, collector):
    app.ship(followed("epsilon = 4\nyearly_epsilon = 48"))
    app.visit()
    (app.state / "notes@state").write_bytes(b"?")
    months(app, 13)
    assert answered(collector) == [True] + [False] * 11 + [True]


def test_nothing_is_due_for_an_ephemeral_client(app, collector):
    app.visit(("used", "sync"), ephemeral=True)
    [upload] = unpack(collector.requests[0][2])
    assert (upload.reports, collector.marks()[0].due) == ({}, set())


@pytest.mark.parametrize("period", MOST_IN_12_MONTHS)
@pytest.mark.parametrize("counts", [False, True])
@pytest.mark.parametrize("answers", [1, 2, 3, 4, 7, 12, 60])
def test_the_turn_is_as_frequent_as_the_budget_allows(period, counts, answers):
    budget, periods = local_budget(answers / 10, 0.1, period, counts), MOST_IN_12_MONTHS[period]

    def most(every):  # a new device's first period, and then the soonest turns
        return (
            1 + len(range(1, periods, every))
            if budget.new_answer
            else len(range(0, periods, every))
        )

    assert budget.new_answer == (counts and answers >= 2)
    assert most(budget.every) <= answers
    assert budget.every == 1 or most(budget.every - 1) > answers

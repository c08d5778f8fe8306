"""Planning followed metrics, a year's budget and the splits of secure mode."""

import json
import math

import pytest

from hubbub import Plan, PlanError
from hubbub.core.following import USUAL_GAPS
from hubbub.core.secure.zcdp import epsilon_of
from tests.support.plans import SECURE, plan_of

EARLY = 'app = "a"\nsend = "early"\ncount_devices = true\n'
SEGMENTS = '[segments]\nos = "auto"\npython = "auto"\n'
TEXT = '[metrics.missing]\ntype = "text"\nmax_length = 8\nperiod = "month"\n'


def flag(name, period="month", more=""):
    return f'[metrics.{name}]\ntype = "flag"\nperiod = "{period}"\n{more}\n'


def rho_of_a_year(plan):
    times = {"day": 366, "week": 53, "month": 12}
    return {name: times[each.period] * each.mechanism.rho for name, each in plan.metrics.items()}


@pytest.mark.parametrize(("mode", "mechanism"), [("", "token"), (SECURE, "prio3")])
def test_sent_sets_and_flags_of_a_week_or_a_month_are_followed(mode, mechanism):
    metrics = flag("month") + flag("week", "week") + flag("day", "day")
    metrics += flag("setting", more="sticky = true") + flag("part", more="weight = 0")
    metrics += '[metrics.used]\ntype = "set"\nperiod = "month"\nitems = ["x", "y"]\n'
    metrics += '[metrics.theme]\ntype = "choice"\nperiod = "month"\nitems = ["x", "y"]\n'
    metrics += '[metrics.both]\ntype = "joint"\nperiod = "month"\nof = ["part", "used:x"]\n'
    plan = plan_of(EARLY + "epsilon = 4\n" + metrics + mode)
    lock = json.loads(bytes(plan))
    followed = {m["name"]: m["mechanism"]["name"] for m in lock["metrics"] if m.get("followed")}
    assert followed == dict.fromkeys(["month", "week", "used"], mechanism)
    assert (lock["format"], plan.check_in_gaps) == (3, USUAL_GAPS)


def test_nothing_is_followed_unless_it_is_sent_early():
    plan = plan_of('app = "a"\nepsilon = 4\nperiod = "month"\n' + flag("crashed"))
    assert not plan.followed_periods
    assert plan.budget is None


def test_a_local_budget_reaches_the_lock():
    budget = plan_of(EARLY + "epsilon = 4\nyearly_epsilon = 16\n" + flag("crashed")).budget
    assert (budget.epsilon, budget.answers, budget.every) == (16, 4, 4)


def test_a_secure_budget_is_spent_whole_and_divided_by_weight():
    metrics = flag("month", more="weight = 2") + flag("week", "week") + flag("day", "day")
    rhos = rho_of_a_year(plan_of(EARLY + "yearly_epsilon = 4\n" + metrics + SECURE))
    assert 3.999 < epsilon_of(sum(rhos.values()), 1e-6) <= 4
    assert rhos["month"] == pytest.approx(2 * rhos["week"], rel=1e-3)
    assert rhos["day"] == pytest.approx(rhos["week"], rel=1e-3)


def test_adding_a_metric_leaves_a_derived_epsilon_as_it_was():
    lists = [flag("a"), flag("a", "day"), flag("a") + flag("b", "day") + flag("c", "week")]
    plans = [plan_of(EARLY + "yearly_epsilon = 4\n" + each + SECURE) for each in lists]
    assert {plan.epsilon for plan in plans} == {1.1}
    assert 1 < epsilon_of(plans[0].cost(["month"]).rho, 1e-6) <= 1.1


@pytest.mark.parametrize("yearly", [0.05, 1, 400, 1e6])
@pytest.mark.parametrize("period", ["hour", "month"])
def test_a_secure_budget_plans_over_its_whole_range(yearly, period):
    top = f'app = "a"\nperiod = "{period}"\nyearly_epsilon = {yearly}\n'
    assert plan_of(top + flag("a", period) + SECURE).budget.epsilon == yearly


def test_a_secure_epsilon_and_a_budget_both_hold():
    top = EARLY + "epsilon = 0.5\nyearly_epsilon = 4\n"
    plan = plan_of(top + flag("month") + flag("day", "day") + SECURE)
    assert 0.45 < epsilon_of(plan.cost(["day", "month"]).rho, 1e-6) <= 0.5
    assert 3.6 < epsilon_of(sum(rho_of_a_year(plan).values()), 1e-6) <= 4


def test_metrics_that_stay_local_are_paid_for_first():
    top = EARLY + "yearly_epsilon = 76\n"
    plan = plan_of(top + flag("a") + TEXT + SECURE + "local_epsilon = 6")
    assert math.isclose(epsilon_of(12 * plan.cost(["month"]).rho, 1e-6), 4, rel_tol=1e-3)


@pytest.mark.parametrize(
    ("schema", "message"),
    [
        ("yearly_epsilon = 16\n" + flag("a"), "epsilon: is missing. Local mode needs"),
        ("epsilon = 4\nyearly_epsilon = 3\n" + flag("a"), "no device could ever answer"),
        ('epsilon = 4\nyearly_epsilon = "16"\n' + flag("a"), "a number without quotes"),
        ("epsilon = 4\nyearly_epsilon = nan\n" + flag("a"), "yearly_epsilon: must be from"),
        (
            "epsilon = 4\nyearly_epsilon = 16\n" + flag("a") + flag("b", "day"),
            'Set period = "month" for: b.',
        ),
        (flag("a") + SECURE, "yearly_epsilon: is missing"),
        (
            "yearly_epsilon = 4\n" + flag("a") + TEXT + SECURE + "local_epsilon = 6",
            "stay local cost 72 a year",
        ),
        (
            "epsilon = 1\n" + SEGMENTS + flag("a") + SECURE + 'split_by = ["OS"]',
            """secure.split_by: 'OS' is not a segment. Choose from "os", "python", "devices".""",
        ),
        ("epsilon = 1\n" + flag("a") + SECURE + 'split_by = "os"', "must be a list of texts"),
    ],
)
def test_a_mistake_is_named(schema, message):
    with pytest.raises(PlanError) as error:
        plan_of(EARLY + schema)
    assert message in str(error.value)


@pytest.mark.parametrize(
    ("line", "split_by"),
    [
        ("", ("os", "python", "devices")),
        ("split_by = []", ()),
        ('split_by = ["devices", "os"]', ("os", "devices")),
    ],
)
def test_split_by_reaches_the_lock(line, split_by):
    plan = plan_of(EARLY + "epsilon = 1\n" + SEGMENTS + flag("a") + SECURE + line)
    assert plan.secure.split_by == split_by


def test_an_older_lock_has_no_split_by():
    plan = plan_of(EARLY + "epsilon = 1\n" + flag("a", "day") + SECURE + "split_by = []")
    with pytest.raises(PlanError, match="split_by: unknown key in a lock of format 2"):
        Plan(json.dumps(json.loads(bytes(plan)) | {"format": 2}))

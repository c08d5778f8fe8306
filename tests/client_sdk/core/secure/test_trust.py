"""What a secure lock promises, and that none can understate it."""

import itertools
import json
import math
import random

import pytest

from hubbub import Plan, PlanError
from hubbub.core.consent_text import describe_short
from hubbub.core.secure.envelope import public_key
from hubbub.core.terms import Terms, epsilon_over
from tests.support.plans import NOTES, PARTNER, SECURE, plan_of

HEAD = 'app = "a"\nepsilon = 1\n'
FLAG = HEAD + '[metrics.m]\ntype = "flag"'
TEXT = FLAG + '\n[metrics.t]\ntype = "text"' + SECURE + "local_epsilon = 3"


def edited(schema, edit):
    lock = json.loads(bytes(plan_of(schema)))
    edit(lock)
    return Plan(json.dumps(lock))


def subsets(items):
    return [each for size in range(len(items) + 1) for each in itertools.combinations(items, size)]


@pytest.mark.parametrize(
    ("keys", "values", "squared"),
    [
        ('type = "flag"', [True, False], 1),
        ('type = "choice", items = ["a"]', ["a"], 1),
        ('type = "choice", items = ["a", "b", "c"]', "abc", 2),
        ('type = "set", items = ["a", "b", "c"]', subsets("abc"), 3),
        ('type = "set", items = ["a", "b", "c"], max_items = 1', subsets("abc"), 2),
        ('type = "set", items = ["a", "b", "c", "d", "e"], max_items = 2', subsets("abcde"), 4),
        ('type = "histogram", buckets = [1, 2]', [0, 2, 3], 2),
        ('type = "histogram", buckets = [1], default = 0', [0, 2], 2),
        ('type = "number", min = 0, max = 1, default = 0', [-5, 0.3, 5], 254**2),
        ('type = "number", min = 0, max = 1', [-5, 0.3, 5], 2 * 254**2),
    ],
)
def test_the_sensitivity_is_the_largest_distance_between_two_devices(keys, values, squared):
    metric = plan_of(f"{HEAD}metrics.m = {{ {keys} }}{SECURE}").metrics["m"]
    below = random.Random(1).randrange
    held = [None, *map(metric.hold, values)]
    vectors = [metric.mechanism.summand(metric.symbols(each, below)) for each in held]
    farthest = max(math.dist(*pair) for pair in itertools.combinations(vectors, 2))
    assert round(farthest**2) == squared == metric.mechanism.squared_sensitivity


@pytest.mark.parametrize("index", range(5))
def test_a_lock_with_too_little_noise_on_any_metric_is_refused(index):
    def lessen(lock):
        mechanism = lock["metrics"][index]["mechanism"]
        mechanism["sigma"] = str(float(mechanism["sigma"]) * 0.999)

    with pytest.raises(PlanError, match=r"epsilon: says 4, but the noise is only enough for 4\.00"):
        edited(NOTES + SECURE, lessen)


LOCAL = {"name": "subset", "odds": "2/1", "size": 1, "threshold": 1}


@pytest.mark.parametrize(
    ("schema", "edit", "complaint"),
    [
        (FLAG + SECURE, lambda lock: lock["secure"].update(delta="1e-9"), "only enough for"),
        (FLAG + SECURE, lambda lock: lock["secure"].update(delta="0.5"), "secure.delta: must be"),
        (FLAG + SECURE, lambda lock: lock.pop("secure"), "needs a partner"),
        (FLAG + SECURE, lambda lock: lock.update(draws=[]), "draws no metrics"),
        (FLAG + SECURE, lambda lock: lock.update(format=1), "secure: unknown key"),
        (FLAG + SECURE, lambda lock: lock["metrics"][0].update(mechanism=LOCAL), "must be shared"),
        (FLAG + SECURE, lambda lock: lock["secure"]["partner"].update(public_key="0"), "hex"),
        (FLAG + SECURE, lambda lock: lock["secure"]["partner"].update(name="\x1b[2J"), "printable"),
        (TEXT, lambda lock: lock["secure"].pop("local_epsilon"), "stay local"),
        (TEXT, lambda lock: lock["secure"].update(local_epsilon="2.99"), "stay local"),
        (TEXT, lambda lock: lock["metrics"][0].update(mechanism=LOCAL), "must be shared"),
    ],
)
def test_an_edited_lock_is_refused(schema, edit, complaint):
    with pytest.raises(PlanError, match=complaint):
        edited(schema, edit)


@pytest.mark.parametrize("rest", ["@sham.example", "\\.sham.example", "#x", "?x", "\u0430", " x"])
def test_the_partners_url_is_the_host_that_it_seems(rest):
    with pytest.raises(PlanError, match="url: must be like"):
        edited(
            FLAG + SECURE,
            lambda lock: lock["secure"]["partner"].update(url="https://example.org" + rest),
        )


def test_the_prompt_counts_the_epsilon_of_text():
    """The two epsilons add up to 4 and to 10, which give odds of 55 and of 22,026."""
    assert "at most 98% sure" in describe_short(plan_of(TEXT))
    assert "at most 99.995% sure" in describe_short(plan_of(TEXT.replace("= 3", "= 9")))


def test_a_smaller_delta_buys_no_more_lifetime_for_text():
    agreed = Terms.of(plan_of("lifetime_epsilon = 10\n" + TEXT))
    later = plan_of("lifetime_epsilon = 15\n" + TEXT.replace("local_", "delta = 1e-15\nlocal_"))
    assert "the loss for life is no longer limited to 10" in Terms.of(later).wider_than(agreed)


def test_a_higher_cap_needs_more_noise():
    schema = HEAD + '[metrics.m]\ntype = "set"\nitems = ["a", "b", "c", "d", "e"]\nmax_items = 1'
    with pytest.raises(PlanError, match="only enough for"):
        edited(schema + SECURE, lambda lock: lock["metrics"][0].update(max_items=2))


def test_twelve_periods_cost_about_four_and_text_adds_up():
    assert epsilon_over(plan_of(FLAG + SECURE), {"day": 12}) == pytest.approx(3.9, abs=0.1)
    both = epsilon_over(plan_of(TEXT), {"day": 12}) - epsilon_over(
        plan_of(FLAG + SECURE), {"day": 12}
    )
    assert both == pytest.approx(36)


def test_a_monthly_metric_is_paid_for_twelve_times_a_year():
    monthly = plan_of('send = "early"\n' + FLAG + '\nperiod = "month"' + SECURE)
    twelve_days = epsilon_over(plan_of(FLAG + SECURE), {"day": 12})
    assert Terms.of(monthly).year == pytest.approx(twelve_days, rel=1e-4)  # sigma has five digits


def test_another_partner_or_a_larger_delta_is_asked_about_again():
    agreed = Terms.of(plan_of(FLAG + SECURE))
    rekeyed = PARTNER | {"public_key": public_key(bytes(32)).hex()}
    other = Terms.of(plan_of(FLAG + SECURE, partner=rekeyed))
    assert "trusts Example Foundation (public key " in other.wider_than(agreed)[0]
    assert not agreed.protection.allows(other.protection)
    looser = Terms.of(plan_of(FLAG + SECURE + "delta = 1e-5"))
    assert looser.wider_than(agreed)
    assert not agreed.protection.allows(looser.protection)
    stricter = Terms.of(plan_of(FLAG + SECURE + "delta = 1e-9"))
    assert not stricter.wider_than(agreed)
    assert agreed.protection.allows(stricter.protection)


def test_a_yes_to_local_mode_is_no_yes_to_a_partner():
    local, secure = Terms.of(plan_of(FLAG)), Terms.of(plan_of(FLAG + SECURE))
    assert secure.year < local.year
    assert secure.wider_than(local) and local.wider_than(secure)
    assert not local.protection.allows(secure.protection)
    assert not secure.protection.allows(local.protection)

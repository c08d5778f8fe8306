"""When a new release must ask again."""

import json

import pytest

from hubbub.core.terms import Terms
from tests.support.plans import flags_of

EARLY = 'send = "early"\n'


def terms(top="", epsilon=1, periods=("day",)):
    return Terms.of(flags_of(*periods, top=top, epsilon=epsilon))


@pytest.mark.parametrize(
    ("top", "periods", "year"),
    [
        ("", ["day"], 365),
        ('period = "hour"', ["hour"], 8760),
        (EARLY, ["month"], 12),
        (EARLY, ["week"], 53),
        (EARLY, ["week", "month"], 65),
        (EARLY, ["day", "week", "month"], 365),
        ("lifetime_epsilon = 30", ["day"], 30),
    ],
)
def test_a_year_costs_epsilon_for_each_upload_that_has_something_due(top, periods, year):
    assert terms(top, periods=periods).year == year


@pytest.mark.parametrize(
    ("agreed", "wider", "reason"),
    [
        (terms(), terms(epsilon=1.001), "for a year rises from 365 to 365.365"),
        (terms(EARLY), terms(EARLY, 1, ["month"]), "when up to eight runs in a month ended"),
        (terms(), terms("yearly_epsilon = 9"), "in which periods the device answers"),
        (terms("yearly_epsilon = 9"), terms("yearly_epsilon = 9.5"), "year rises from 9 to 9.5"),
        (terms(EARLY), terms(EARLY, 4, ["month"]), "one upload rises from 1 to 4"),
        (terms("lifetime_epsilon = 400"), terms(), "no longer limited to 400"),
        (terms("lifetime_epsilon = 400"), terms("lifetime_epsilon = 401"), "limited to 400"),
        (terms(), terms(EARLY), "when a first run ended"),
        (terms(EARLY), terms(EARLY + "count_devices = true"), "whether the device is new"),
        (terms(EARLY), terms(EARLY + "count_devices = true"), "a week's first"),
        (terms(EARLY), terms(EARLY, periods=["day", "month"]), "a month's first"),
        (terms('period = "week"', periods=["week"]), terms(epsilon=0.1), "in which days"),
        (terms('segments.os = ["a"]'), terms('segments.os = ["a", "b"]'), "whether os is b"),
        (terms('recipient = "Us"'), terms('recipient = "Them"'), "no longer goes to Us"),
        (terms('recipient = "Us"'), terms(), "no longer goes to Us"),
    ],
)
def test_wider_terms_say_how(agreed, wider, reason):
    assert reason in "; ".join(wider.wider_than(agreed))
    assert wider.wider_than(Terms.from_json(json.loads(json.dumps(wider.stored())))) == []


@pytest.mark.parametrize(
    ("agreed", "narrower"),
    [
        (terms(), terms(epsilon=0.5)),
        (terms(), terms("lifetime_epsilon = 400")),
        (terms(EARLY + "count_devices = true"), terms()),
        (terms(EARLY + "count_devices = true"), terms(EARLY, 0.5)),
        (terms('segments.os = ["a", "b"]'), terms('segments.os = ["b"]')),
        (terms(), terms('recipient = "Us"')),
    ],
)
def test_narrower_terms_do_not_ask_again(agreed, narrower):
    assert narrower.wider_than(agreed) == []


def test_records_are_never_sent_under_a_higher_epsilon():
    assert terms().protection.allows(terms().protection)
    assert terms(epsilon=2).protection.allows(terms().protection)
    assert not terms().protection.allows(terms(EARLY, 2, ["month"]).protection)


@pytest.mark.parametrize(
    ("top", "periods", "firsts"),
    [
        ("", ["day"], []),
        ("", ["day", "week"], ["week"]),
        ("count_devices = true", ["day"], ["month", "week"]),
    ],
)
def test_the_terms_name_just_the_first_uploads_that_are_marked(top, periods, firsts):
    named = sorted(fact for fact in terms(EARLY + top, periods=periods).clear if "first" in fact)
    assert named == [("first", period) for period in firsts]

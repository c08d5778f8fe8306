import re
from pathlib import Path

import pytest

from hubbub.core.consent_text import describe_short
from hubbub.core.describe import describe, rounded_up
from tests.support.plans import NOTES, PEOPLE, SECURE, flags_of, plan_of

NAMED = 'recipient = "Example Ltd"\nprivacy_url = "https://example.com/privacy"\n'
BUDGETED = f'\nyearly_epsilon = 16{PEOPLE}period = "month"\n'


def words(plan):
    return " ".join(describe(plan).split())


def test_the_short_text_says_what_to_whom_how_private_and_how_to_refuse():
    assert describe_short(plan_of(NAMED + BUDGETED), "run `notes telemetry off`").splitlines() == [
        "notes would send usage statistics to Example Ltd, with no name or id.",
        "What: Features used; crashed.",
        "At most 4 times a year this installation may name one thing that you did.",
        "Randomized, each can make someone who guessed 50:50 at most 98% sure.",
        "Not hidden: when it runs, its release, install age, IP address, os.",
        "To refuse, run `notes telemetry off`. More: https://example.com/privacy",
    ]


@pytest.mark.parametrize("description", ["", "Short", "long " * 99, "a\\nb\\u001b[2J\\u2028c"])
def test_the_short_text_fits_six_lines_of_a_terminal(description):
    segments = "".join(f'segments.a_long_segment_name_{at} = ["x"]\n' for at in range(9))
    table = f'type = "flag"\ndescription = "{description}"\n'
    metrics = "".join(f"[metrics.m{at}]\n{table}" for at in range(40))
    lines = describe_short(plan_of(f'app = "a"\nepsilon = 4\n{segments}{metrics}')).splitlines()
    assert len(lines) == 6
    assert all(line.isprintable() and len(line) < 80 for line in lines)
    assert re.search(r"and \d+ more", lines[1])
    assert "IP address and 9 more" in lines[4]


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        (BUDGETED.replace("= 4.0", "= 1.0"), "12 times a year.* one thing .* 73% sure"),
        (BUDGETED.replace("= 4.0", "= 8.0"), "twice a year.* 99.97% sure"),
        (BUDGETED.replace("= 4.0", "= 16.0"), "once a year.* 99.99999% sure"),
        ("lifetime_epsilon = 12" + BUDGETED, "3 times a year"),
        (NOTES, "366 times a year.* things that you did"),
        (
            BUDGETED + SECURE,
            "12 times a year.* add 4 things to noisy totals. Each time, .* collude",
        ),
    ],
)
def test_the_short_text_tells_apart_locks_that_protect_differently(schema, said):
    assert re.search(said, " ".join(describe_short(plan_of(schema)).split()))


def test_the_long_text_explains_the_budget_and_the_check_ins():
    text = words(plan_of(BUDGETED))
    assert "this installation answers at most 4 times, and spends an epsilon of at most 16" in text
    assert "name at most one item of each question" in text
    assert "in which months your device answers" in text and "when up to 8 runs ended" in text
    assert "spread over" not in text


@pytest.mark.parametrize(
    ("top", "period", "year"),
    [("", "day", "1,464"), ('send = "early"', "month", "52"), ("lifetime_epsilon = 9", "day", "9")],
)
def test_the_long_text_has_the_loss_for_a_year(top, period, year):
    assert f"epsilon of at most {year}. " in words(flags_of(period, top=top))


def test_the_long_text_lists_each_mark_that_the_plan_sends():
    marks = [
        "first run ended",
        "release changed",
        "first of the week and month",
        "first ever",
        "6-11",
    ]
    assert [mark in words(plan_of(PEOPLE)) for mark in marks] == [True] * 5
    assert [mark in words(plan_of(NOTES)) for mark in marks] == [False] * 5
    uncounted = words(plan_of(PEOPLE.replace("count_devices = true", "")))
    assert [mark in uncounted for mark in marks] == [True, True, False, False, False]
    assert "first of the month" in uncounted


def test_carried_records_are_not_promised_one_epsilon_a_day():
    assert "Whatever you did in one day" in words(plan_of(NOTES))
    early = words(plan_of(PEOPLE))
    assert "Whatever you did in one day" not in early
    assert "one day can be spread over as many as 3 answers" in early
    assert "export, search, sync; followed through each month" in early


@pytest.mark.parametrize("send", ["early", "after"])
def test_a_setting_is_said_to_be_in_every_upload(send):
    top = f'app = "a"\nepsilon = 4\nsend = "{send}"\n'
    text = words(plan_of(top + '[metrics.vim]\ntype = "flag"\nsticky = true'))
    assert "(vim) is answered again each time that it is due" in text
    assert "as many as" not in text


def test_no_display_rule_is_promised():
    text = 'app = "a"\nepsilon = 4\nmin_crowd = {}\n[metrics.wish]\ntype = "text"'
    assert words(plan_of(text.format(0))) == words(plan_of(text.format(5000)))
    assert "even one device's, can be read" in words(plan_of(text.format(5000)))


def test_a_joint_is_named_with_its_parts():
    joint = 'weight = 0\n[metrics.both]\ntype = "joint"\nof = ["startup_ms", "features:sync"]'
    text = words(plan_of(NOTES + joint))
    assert "both: how these go together: startup_ms, features:sync" in text
    assert "1000; sent only within both" in text


@pytest.mark.parametrize(
    ("number", "shown"), [(2.711, "2.72"), (54.01, "55"), (1460.0, "1,460"), (0.1 + 0.2, "0.3")]
)
def test_a_loss_is_rounded_up(number, shown):
    assert rounded_up(number) == shown


def test_a_secure_plan_names_its_partner_and_what_stays_local():
    plan = plan_of(PEOPLE + '[metrics.wish]\ntype = "text"' + SECURE + "local_epsilon = 6")
    text, partner = words(plan), plan.secure.partner
    assert partner.fingerprint in text
    assert f"https://partner.example.org/keys/{partner.fingerprint.replace(' ', '')}" in text
    assert "worked together against you, they could read your answers" in text
    assert "anything else, plus 1 in 1,000,000" in text and "but for a chance" not in text
    assert "randomized on your device: wish. That adds an epsilon of 6" in text
    assert "its makers and Example Foundation collude" in describe_short(plan)


def test_a_year_of_secure_months_costs_less_than_their_sum():
    plan = plan_of('app = "a"\nepsilon = 1\nperiod = "month"\nmetrics.m.type = "flag"' + SECURE)
    assert "epsilon of at most 4.04. " in words(plan)


def test_the_docs_show_the_short_text_as_it_is():
    page = (Path(__file__).parents[3] / "docs/privacy.md").read_text(encoding="utf-8")
    assert describe_short(plan_of('recipient = "Example Ltd"' + BUDGETED)) in page

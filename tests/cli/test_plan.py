"""What `hubbub plan` prints."""

import json
import re

import pytest
from click.testing import CliRunner

from hubbub_cli._main import hubbub
from tests.support.plans import NOTES, PARTNER, PEOPLE, SECURE

FLAG = 'app = "a"\nepsilon = {}\nsend = "early"\n[metrics.m]\ntype = "flag"\n'
MONTHLY = """
app = "a"
epsilon = 4
yearly_epsilon = 16
send = "early"
count_devices = true
segments = {{ os = "auto", python = "auto" }}
metrics.used = {{ type = "set", period = "month", items = {} }}
"""
THREE, THIRTY = (MONTHLY.format([f"item{at}" for at in range(count)]) for count in (3, 30))
CAPPED = THIRTY.replace("] }", "], max_items = 8 }")


@pytest.fixture
def printed(tmp_path):
    def plan(schema, *options, code=0):
        (tmp_path / "partner.json").write_text(json.dumps(PARTNER))
        (tmp_path / "s.toml").write_bytes(schema.encode())
        result = CliRunner().invoke(hubbub, ["plan", str(tmp_path / "s.toml"), *options])
        assert result.exit_code == code, result.output
        return " ".join(result.output.split())

    return plan


@pytest.mark.parametrize(
    ("epsilon", "sure"),
    [(0.05, "51.3"), (4, "98.3"), (7, "99.91"), (8, "99.97"), (20, "99.9999998")],
)
def test_nobody_is_said_to_become_certain(printed, epsilon, sure):
    assert f"at most {sure}% sure" in printed(FLAG.format(epsilon))


def test_a_monthly_metric_spends_twelve_times_a_year(printed):
    output = printed(FLAG.format(4) + 'period = "month"')
    assert "nothing due: no metric, and no loss month due: its one metric" in output
    assert "A year costs epsilon 48 for a device that is used every month" in output


def test_each_metric_is_forecast_over_its_own_periods(printed):
    output = printed(PEOPLE, "--devices", "1000", "--periods", "90")
    assert "day and month due: 1 of 2 metrics, drawn at random" in output
    assert re.search(r"features 3 months [12],\d\d\d ", output)
    assert re.search(r"crashed 90 days \d\d,\d\d\d ", output)


def test_a_joint_and_a_part_that_is_not_sent_alone_are_forecast(printed):
    joint = 'weight = 0\n[metrics.both]\ntype = "joint"\nof = ["startup_ms", "crashed"]'
    output = printed(NOTES + joint, "--devices", "10000")
    assert "1 of 5 metrics" in output
    assert re.search(r"startup_ms 1 day 2,000 \+/- [\d.]+ points 30 days 60,000 ", output)
    assert "startup_ms: It is answered from both." in output


def test_a_secure_plan_names_its_partner_and_composes_by_zcdp(printed):
    output = printed(FLAG.format(1) + 'period = "month"' + SECURE)
    assert "Example Foundation at https://partner.example.org" in output
    assert "fingerprint: eedd 883d a0a9 4515 93dc 0a38 e583 fb77" in output
    assert "A year costs epsilon 3.87 " in output


def test_a_budget_leads_with_what_a_year_costs(printed):
    assert (
        "hubbub.lock. A year costs a device at most epsilon 16. It gives at most 4 answers in any "
        "twelve months: in its first month, and then in one month out of 4."
    ) in printed(THREE)
    assert "at most epsilon 16. " in printed(THREE.replace("= 16", "= 19"))  # no fifth answer
    assert "It answers in every month" in printed(THREE.replace("= 16", "= 48"))
    assert "at most epsilon 4. " in printed(THREE.replace("= 16", "= 4") + SECURE)


def test_a_year_without_a_budget_is_added_up(printed):
    assert "A year costs epsilon 1,460 for a device that is used every day" in printed(NOTES)
    assert "one in a million" not in printed(NOTES)
    assert re.search(r"epsilon 37 .* one in a million, they cost 1\d\.", printed(FLAG.format(0.1)))
    assert "stops it after 25 answers" in printed("lifetime_epsilon = 100" + NOTES)


def test_a_month_a_quarter_and_a_year_stand_beside_other_budgets(printed):
    output = printed(CAPPED, "--devices", "20000")
    # 60% are new and answer, and so do a quarter of the others.
    assert re.search(r"used 1 month 14,000 .* 3 months 42,000 .* 12 months 168,000 ", output)
    assert "used 1 month 8,000 " in printed(CAPPED, "--devices", "20000", "--new", "20%")
    rows = re.findall(r"(as planned|[a-z]+, [\w ,]+? a year) (\d+) \+/- ([\d.]+)", output)
    margins = {(words.split(",")[0], int(year)): float(margin) for words, year, margin in rows}
    by_size = sorted(margins, key=margins.get)
    assert by_size == [
        ("secure", 4),
        ("local", 48),
        ("local", 24),
        ("as planned", 16),
        ("local", 8),
    ]
    assert "judged on new devices alone" in output


def test_only_a_long_followed_set_without_a_cap_is_said_to_need_one(printed):
    assert "used needs a cap" in printed(THIRTY)
    assert "used needs a cap" in printed(THIRTY + SECURE)
    for schema in (THREE, CAPPED, THIRTY.replace('"month"', '"day"')):
        assert "needs a cap" not in printed(schema)


def test_a_cap_that_would_add_noise_is_not_offered(printed):
    assert "max_items" not in printed(THREE, "--devices", "10000")
    assert "with max_items = 4 1 month +/-" in printed(CAPPED, "--devices", "10000")


def test_each_split_is_priced(printed):
    output = printed(THREE + SECURE)
    assert "up to 7.3 times as wide" in output
    assert "os 1.7 times python 3.0 times devices 1.4 times" in output
    for cheap in ("[]", '["devices"]'):
        assert "as wide" not in printed(f"{THREE}{SECURE}split_by = {cheap}")


def test_detect_says_how_long_it_takes_and_what_is_faster(printed):
    output = printed(CAPPED, "--devices", "20000", "--detect", "0.5%")
    assert "To tell a share of 0.5% from none, with 20,000 devices in each month" in output
    planned = int(re.search(r"used as planned (\d+) months", output)[1])
    for way in ("with max_items = 4", "as a list of 4 items", "secure, 4 a year"):
        assert int(re.search(rf"{way} (\d+) month", output)[1]) < planned
    assert " 8 a year" not in output
    assert "as planned over 10 years" in printed(CAPPED, "--devices", "100", "--detect", "0.5%")
    assert re.search(r"\d+ days, or about \d+ months", printed(NOTES, "--detect", "0.1 %"))
    number = 'app = "a"\nepsilon = 1\nmetrics.n = { type = "number", min = 0, max = 1 }'
    assert "nothing to show" in printed(number, "--detect", "1%")


@pytest.mark.parametrize("share", ["0.5", "0%", "100%", "-1%", "nan%", "0,5%", ""])
def test_a_share_must_be_a_percentage(printed, share, tmp_path):
    assert "with its sign: 0.5%" in printed(THREE, "--detect", share, code=2)
    assert not (tmp_path / "hubbub.lock").exists()


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("min_crowd =\N{NO-BREAK SPACE}1", "U+00A0, no-break space. Type an ordinary space"),
        ("min_crowd = 1\N{NO-BREAK SPACE}", "no-break space"),
        ("\N{NO-BREAK SPACE}\r", "no-break space"),
        ("min\N{ZERO WIDTH SPACE}_crowd = 1", "zero width space. It is invisible"),
        ("recipient = \N{LEFT DOUBLE QUOTATION MARK}We", "Use straight quotes"),
        ('recipient = "We\N{RIGHT DOUBLE QUOTATION MARK}', "Use straight quotes"),
        ('recipient = "Föreningen" x', "Correct the TOML there"),
    ],
)
def test_a_pasted_character_is_named(printed, line, cause):
    assert cause in printed(f"# A comment\n{line}\n{THREE}", code=1)


def test_a_pasted_space_in_an_item_is_named(printed):
    pasted = THREE.replace("item1", "add\N{NO-BREAK SPACE}--all")
    assert "of used has a no-break space" in printed(pasted)
    assert "Warning" not in printed(THREE.replace("item1", "café au lait"))


def test_a_code_fence_and_old_line_endings_are_named(printed):
    assert "Remove the lines of ```" in printed(f"```toml{THREE}```", code=1)
    assert "carriage return alone" in printed(THREE.replace("\n", "\r"), code=1)


@pytest.mark.parametrize(
    "schema", [THREE + SECURE + "split_by = []", THREE.replace("count_devices = true", "")]
)
def test_no_rise_is_promised_where_newcomers_are_not_kept_apart(printed, schema):
    output = printed(schema, "--devices", "10000")
    assert "No change between releases can be called real for used." in output
    assert "Rise from" not in output

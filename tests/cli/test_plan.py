"""What `hubbub plan` prints."""

import json
import re

import pytest
from click.testing import CliRunner

from hubbub_cli._main import hubbub
from tests.support.plans import NOTES, PARTNER, PEOPLE, SECURE

FLAG = 'app = "a"\nepsilon = {}\nsend = "early"\n[metrics.m]\ntype = "flag"\n'


@pytest.fixture
def printed(tmp_path):
    def plan(schema, *options):
        (tmp_path / "partner.json").write_text(json.dumps(PARTNER))
        (tmp_path / "s.toml").write_text(schema)
        result = CliRunner().invoke(hubbub, ["plan", str(tmp_path / "s.toml"), *options])
        assert result.exit_code == 0, result.output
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
    assert "a year 12 48.0 " in output


def test_each_metric_is_forecast_over_its_own_periods(printed):
    output = printed(PEOPLE, "--devices", "1000", "--periods", "90")
    assert "day and month due: 1 of 2 metrics, drawn at random" in output
    assert re.search(r"features set 3 months 1,992 ", output)
    assert re.search(r"crashed flag 90 days \d\d,\d\d\d ", output)
    assert "with max_items = 2 +/-" in output


def test_a_joint_and_a_part_that_is_not_sent_alone_are_forecast(printed):
    joint = 'weight = 0\n[metrics.both]\ntype = "joint"\nof = ["startup_ms", "crashed"]'
    output = printed(NOTES + joint, "--devices", "10000")
    assert "1 of 5 metrics" in output
    assert re.search(
        r"startup_ms histogram 1 day 2,000 \+/- [\d.]+ points \+/- [\d.]+ points both joint", output
    )
    assert "startup_ms: It is answered from both." in output


def test_a_secure_plan_names_its_partner_and_composes_by_zcdp(printed):
    output = printed(FLAG.format(1) + 'period = "month"' + SECURE)
    assert "Example Foundation at https://partner.example.org" in output
    assert "fingerprint: eedd 883d a0a9 4515 93dc 0a38 e583 fb77" in output
    assert "a year 12 3.87" in output


def test_both_modes_are_forecast_side_by_side(printed):
    text, devices = '[metrics.t]\ntype = "text"', ("--devices", "10000")
    local = printed(FLAG.format(1), *devices)
    secure = printed(FLAG.format(1) + text + SECURE + "local_epsilon = 6", *devices)
    assert re.search(r"In secure mode m flag .* \+/- 1.9 points \S+ \+/- 0.13 points", local)
    assert re.search(r"In local mode m flag .* \+/- 0.13 points \S+ \+/- 1.9 points", secure)
    assert re.search(r"t text .*% stays local", secure)

"""What `hubbub query` prints of followed metrics, verdicts and contrasts."""

from hubbub_analysis.estimates import estimate
from hubbub_analysis.tallies import Options
from hubbub_cli._answer_report import lines
from tests.support.compared import FLAG, USUAL, between_releases, newcomers, trial
from tests.support.followed import followed_plan
from tests.support.tallies import answer_of


def printed(answer):
    return [" ".join(line.split()) for line in lines(answer)]


def test_a_month_that_is_not_over_is_printed_as_so_far():
    found = printed(estimate(newcomers(followed_plan(table=FLAG), USUAL), Options(), 0))
    assert found[0].endswith("30,000 check-ins, 1970-01-01 to 1970-01-31 (so far)")
    assert "The figures are of January's 20,000 devices so far." in found
    assert "This counts what a device did at any time in the month, so far." in found


def test_a_real_change_is_printed_with_the_range_that_it_rests_on():
    ours = [(1, 0, 20_000, 0.04), (2, 0, 10_000, 0.04)]
    found = printed(between_releases(ours, [*USUAL, (7, 0, 4000, 0.1)]))
    assert found[3].startswith("true +2.0 points +1.") and found[3].endswith("new devices: real")
    assert found[4].startswith("0.0 points -0.") and found[4].endswith("all devices")


def test_a_doubt_is_printed_with_what_would_end_it():
    found = printed(between_releases([*USUAL, (7, 0, 4000, 0.1)], USUAL))
    assert found[3].endswith("differs, but that may be who ran the app [1]")
    assert any(line.startswith("[1] ") and "More newcomers" in line for line in found)


def test_a_joint_is_printed_with_its_contrasts():
    rows = [it for it in printed(answer_of(trial(20))) if it.endswith("against arm a: real")]
    assert any(row.startswith("paid, of those with arm b ") for row in rows)

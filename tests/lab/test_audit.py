"""The audit catches faults planted in the real `seal`, and clears the honest one."""

import random
import secrets
from types import SimpleNamespace

import msgpack
import numpy as np
import pytest
from click.testing import CliRunner

from hubbub import _seal as by_hand
from hubbub._device.storage import StoredDevice
from hubbub.core import seal as _seal
from hubbub.core.laplace import Laplace
from hubbub.core.marks import Marks
from hubbub.core.metrics.choice import ChoiceMetric
from hubbub.core.metrics.flag import FlagMetric
from hubbub.core.metrics.joint import JointMetric
from hubbub.core.metrics.text import TextMetric
from hubbub.core.rule.followed import FollowedPeriod
from hubbub.core.secure import sharing
from hubbub.core.subset import Subset
from hubbub.core.token import Token
from hubbub.exchange import sums
from hubbub_cli._main import hubbub
from hubbub_lab.audit import audit, enough_uploads
from hubbub_lab.audit._bounds import Seen, loss_bound
from hubbub_lab.audit._noise import judge
from hubbub_lab.audit._periods import period_faults, period_finding
from hubbub_lab.audit._releases import RevealedSum
from tests.support.plans import SECURE, plan_of

NO_LIMIT = 3600
TABLES = {
    "used": f'type = "set"\nitems = {[f"i{at}" for at in range(40)]}\nmax_items = 3',
    "page": f'type = "choice"\nitems = {[f"p{at}" for at in range(300)]}',
    "crashed": 'type = "flag"',
    "count": 'type = "number"\nmin = 0\nmax = 9',
    "jitter": 'type = "number"\nmin = 0\nmax = 9\ndefault = 0\nmechanism = "laplace"',
    "delay": 'type = "histogram"\nbuckets = [1, 2, 3]',
    "wish": 'type = "text"',
}


def plan_with(epsilon, *names):
    tables = "".join(f"[metrics.{name}]\n{TABLES[name]}\n" for name in names)
    return plan_of(f'app = "a"\nepsilon = {epsilon}\n[segments]\nos = ["linux"]\n{tables}')


def whole(result):
    """Of an upload with everything due."""
    return result.wholes[max(result.wholes, key=len)]


def broken(result):
    findings = {**result.metrics, "shape": result.shape, "whole": whole(result)}
    return {name for name, finding in findings.items() if finding.broken}


@pytest.fixture(autouse=True)
def seeded(monkeypatch):
    source = random.Random(0)
    monkeypatch.setattr(secrets, "randbelow", source.randrange)
    monkeypatch.setattr(secrets, "token_bytes", source.randbytes)


def wrap(monkeypatch, owner, name, faulty):
    """Replace a function with `faulty`, which gets the honest one before its arguments."""
    honest = getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *arguments: faulty(honest, *arguments))


def unsorted_subset(monkeypatch):
    def report(self, held, below):  # always as a list, since a bitmap has no order
        subset = sorted(self.draw(held, below), key=lambda symbol: symbol not in held)
        return b"".join(symbol.to_bytes(self.width) for symbol in subset)

    monkeypatch.setattr(Subset, "report", report)


def true_bit_never_cleared(monkeypatch):
    def draw(honest, self, held, below):
        subset = honest(self, held, below)
        if held[0] not in subset:
            subset[below(len(subset))] = held[0]
        return sorted(subset)

    wrap(monkeypatch, Subset, "draw", draw)


def lie_may_equal_the_truth(monkeypatch):
    def draw(honest, self, held, below):
        subset = honest(self, held, below)
        return [below(self.symbols)] if self.size == 1 and subset[0] not in held else subset

    wrap(monkeypatch, Subset, "draw", draw)


def length_follows_the_value(monkeypatch):
    def report(honest, self, held, below):
        return honest(self, held, below) + b"\0" * len(held or "")

    wrap(monkeypatch, ChoiceMetric, "report", report)


def unlisted_value_sent_as_it_is(monkeypatch):
    def report(honest, self, held, below):
        return honest(self, held, below) if held in (None, *self.items) else held.encode()

    monkeypatch.setattr(ChoiceMetric, "hold", lambda self, value: value)
    wrap(monkeypatch, ChoiceMetric, "report", report)


def map_in_recording_order(monkeypatch):
    def draw_reports(honest, plan, held, *rest):
        reports = honest(plan, held, *rest)
        recorded = [list(plan.metrics).index(name) for name in held]
        return {index: reports[index] for index in [*recorded, *reports] if index in reports}

    wrap(monkeypatch, _seal, "draw_reports", draw_reports)


@pytest.mark.parametrize(
    ("plant", "names", "caught"),
    [
        (unsorted_subset, ["page"], "page"),
        (true_bit_never_cleared, ["page"], "page"),
        (true_bit_never_cleared, ["used"], "used"),
        (true_bit_never_cleared, ["wish"], "wish"),
        (lie_may_equal_the_truth, ["crashed"], "crashed"),
        (length_follows_the_value, ["page"], "page"),
        (unlisted_value_sent_as_it_is, ["page"], "page"),
    ],
)
def test_a_fault_breaks_the_claim_of_its_metric_and_of_the_upload(
    monkeypatch, plant, names, caught
):
    plant(monkeypatch)
    assert broken(audit(plan_with(2, *names), 8000, NO_LIMIT)) >= {caught, "whole"}


@pytest.mark.parametrize(
    ("plant", "epsilon", "uploads", "caught"),
    [
        (unsorted_subset, 4, 200_000, {"page", "wish", "shape"}),
        (true_bit_never_cleared, 4, 40_000, {"page", "crashed", "wish"}),
        (lie_may_equal_the_truth, 4, 200_000, {"crashed"}),
        (length_follows_the_value, 4, 40_000, {"page", "shape"}),
        (unlisted_value_sent_as_it_is, 4, 40_000, {"page", "shape"}),
        (map_in_recording_order, 12, 4000, {"shape"}),  # an order needs two metrics in an upload
    ],
)
def test_a_fault_is_caught_among_sampled_metrics(monkeypatch, plant, epsilon, uploads, caught):
    plan = plan_with(epsilon, *TABLES)
    assert plan.metrics_per_upload < len(plan.metrics)
    assert uploads <= enough_uploads(plan)
    plant(monkeypatch)
    assert broken(audit(plan, uploads, NO_LIMIT)) >= caught


@pytest.mark.parametrize(
    "plant", [unsorted_subset, length_follows_the_value, unlisted_value_sent_as_it_is]
)
def test_a_leak_in_the_shape_shows_however_large_the_claim(monkeypatch, plant):
    plant(monkeypatch)
    large = f'type = "choice"\nitems = {[f"p{at}" for at in range(10_000)]}'
    result = audit(plan_of(f'app = "a"\nepsilon = 8\n[metrics.page]\n{large}'), 1000, NO_LIMIT)
    assert broken(result) == {"shape"}
    assert not whole(result).refutable


def test_an_unlisted_segment_that_is_sent_as_it_is(monkeypatch):
    monkeypatch.setattr(by_hand, "segment_indexes", lambda plan, segments: list(segments.values()))
    result = audit(plan_with(4, "crashed"), 1000, NO_LIMIT)
    assert result.shape.broken
    assert result.shape.observation.view in (
        "the fields in the clear",
        "the length",
    )  # both tell all


def test_a_text_whose_length_picks_the_row(monkeypatch):
    def report(self, held, below):
        row = below(min(self.mechanism.rows, 2 * len(held or "") + 1))
        return bytes([row]) + self.mechanism.subset.report((self.symbol(held, row),), below)

    monkeypatch.setattr(TextMetric, "report", report)
    assert "wish" in broken(audit(plan_with(4, "wish"), 8000, NO_LIMIT))


def test_jitter_that_is_too_weak(monkeypatch):
    wrap(monkeypatch, Laplace, "weights", lambda honest, *given: [w * w for w in honest(*given)])
    assert "jitter" in broken(audit(plan_with(1, "jitter"), 4000, NO_LIMIT))


def test_metrics_that_are_drawn_from_those_recorded(monkeypatch):
    def draw_reports(honest, plan, held, *rest):
        reports = honest(plan, held, *rest)
        recorded = {list(plan.metrics).index(name) for name in held}
        return reports if recorded & reports.keys() else honest(plan, held, *rest)

    wrap(monkeypatch, _seal, "draw_reports", draw_reports)
    assert "shape" in broken(audit(plan_with(1, "crashed", "delay"), 8000, NO_LIMIT))


def test_bytes_that_are_no_upload_are_still_audited(monkeypatch):
    monkeypatch.setattr(by_hand, "seal_held", lambda plan, held, *rest: msgpack.packb(held))
    assert broken(audit(plan_with(1, "crashed"), 1000, NO_LIMIT)) == {"shape", "whole"}


@pytest.mark.parametrize("name", TABLES)
def test_an_honest_metric_comes_close_to_its_epsilon_and_stays_below(name):
    result = audit(plan_with(2, name), 20_000, NO_LIMIT)
    assert 1.6 < result.metrics[name].bound <= 2
    assert 1.6 < whole(result).bound <= 2
    assert not result.broken


def test_the_loss_of_an_upload_is_that_of_its_reports_together():
    plan = plan_with(5, "crashed", "delay")
    assert plan.metrics_per_upload == 2
    result = audit(plan, 80_000, NO_LIMIT)
    assert max(each.claim for each in result.metrics.values()) < 4.3 < whole(result).bound <= 5


def test_honest_plans_raise_no_alarm():
    plans = [plan_with(epsilon, "crashed", "count", "delay") for epsilon in (0.05, 0.5, 1, 3)]
    assert not any(audit(plan, 1000, NO_LIMIT).broken for plan in plans * 8)


@pytest.mark.parametrize(("likelier", "rarer"), [(0.5, 0.5), (0.73, 0.27), (0.5, 0.01)])
def test_a_bound_is_too_high_no_more_often_than_its_risk(likelier, rarer):
    counts = np.random.default_rng(0).binomial(300, [likelier, rarer], (2000, 2))
    bounds = np.array([loss_bound(Seen(a, 300), Seen(b, 300), risk=0.2) for a, b in counts])
    assert np.mean(bounds > np.log(likelier / rarer) - 0.05) > 0
    assert np.mean(bounds > np.log(likelier / rarer)) < 0.2


def test_out_of_time_it_says_so_and_claims_nothing():
    result = audit(plan_with(4, *TABLES), 2_000_000, seconds=0)
    assert result.cut_short
    assert result.uploads < 100
    assert not whole(result).refutable


def test_the_command_fails_only_when_the_claim_is_broken(monkeypatch, tmp_path):
    lock = tmp_path / "hubbub.lock"
    lock.write_bytes(bytes(plan_with(1, "crashed")))
    arguments = ["audit", str(lock), "--uploads", "4000"]
    honest = CliRunner().invoke(hubbub, arguments)
    assert (honest.exit_code, "No leak was found" in honest.stdout) == (0, True)
    true_bit_never_cleared(monkeypatch)
    faulty = CliRunner().invoke(hubbub, arguments)
    assert (faulty.exit_code, "BROKEN" in faulty.stdout) == (1, True)
    assert "crashed: a pattern in" in faulty.stderr


def early_plan(*monthly):
    tables = "".join(
        f"[metrics.{name}]\n{TABLES[name]}\n" + 'period = "month"\n' * (name in monthly)
        for name in ("crashed", "delay")
    )
    return plan_of(f'app = "a"\nepsilon = 2\nsend = "early"\ncount_devices = true\n{tables}')


def test_each_set_of_due_periods_has_its_own_claim():
    result = audit(early_plan("crashed", "delay"), 20_000, NO_LIMIT)
    nothing, month = (result.wholes[frozenset(due)] for due in ((), ("month",)))
    assert (nothing.claim, nothing.bound, month.claim) == (0, 0, 2)
    assert 1.5 < month.bound <= 2
    assert not result.broken


def test_a_leak_only_where_the_monthly_metric_is_not_due(monkeypatch):
    def draw_reports(honest, plan, held, below, due, check_in):
        reports = honest(plan, held, below, due, check_in)
        return reports if "month" in due else {0: bytes([1 if held.get("crashed") else 2])}

    wrap(monkeypatch, _seal, "draw_reports", draw_reports)
    wholes = audit(early_plan("delay"), 8000, NO_LIMIT).wholes
    assert {due for due, finding in wholes.items() if finding.broken} == {frozenset(["day"])}


def test_a_monthly_metric_that_is_sent_every_day(monkeypatch):
    wrap(monkeypatch, _seal, "draw_reports", lambda honest, *given: honest(*given[:3]))
    result = audit(early_plan("delay"), 1000, NO_LIMIT)
    assert broken(result) == set()  # no one upload loses too much
    assert result.broken
    assert ["more reports than were due" in fault for fault in result.faults] == [True, True]


def test_marks_that_follow_a_value(monkeypatch):
    def seal(upload):
        plan, start, segments, marks, held, _ = vars(upload).values()
        told = Marks(marks.due, marks.due if held.get("crashed") else (), marks.first, marks.new)
        return _seal.seal_held(
            plan, held, segments, start, Marks(**vars(told) | {"age": marks.age})
        )

    monkeypatch.setattr("hubbub.core.seal.Upload.seal", seal)
    faults = audit(early_plan(), 1000, NO_LIMIT).faults
    assert "one extreme differ in number, period or marks" in faults[0]
    assert not any("with nothing recorded" in fault for fault in faults)


def test_a_device_that_uploads_only_if_it_recorded(monkeypatch):
    def seal(honest, self, keys, wait):
        if self.files.values(self.files.state()) or self.buffer:
            honest(self, keys, wait)

    wrap(monkeypatch, StoredDevice, "seal", seal)
    assert "differ in number" in audit(early_plan(), 1000, NO_LIMIT).faults[0]


def followed_plan(end="", epsilon=2):
    tables = "".join(f'[metrics.{n}]\n{TABLES[n]}\nperiod = "month"\n' for n in ("used", "crashed"))
    top = (
        f'app = "a"\nepsilon = {epsilon}\nyearly_epsilon = 8\nsend = "early"\ncount_devices = true'
    )
    return plan_of(f"{top}\n{tables}{end}")


def test_a_whole_period_of_check_ins_keeps_to_one_epsilon():
    result = audit(followed_plan(), 30_000, NO_LIMIT)
    assert (result.broken, result.period.claim, result.period.refutable) == (False, 2, True)
    assert 0 < result.period.bound <= 2


def test_a_ticket_that_is_drawn_again(monkeypatch):
    def later_check_in(honest, self, now):
        self.tickets = _seal.draw_first_check_in(self.plan, self.marks, secrets.randbelow).tickets
        self.metrics = list(self.tickets) or self.metrics
        return honest(self, now)

    wrap(monkeypatch, FollowedPeriod, "later_check_in", later_check_in)
    assert any("more than one token" in fault for fault in period_faults(followed_plan()))


def test_a_second_token(monkeypatch):
    def tell(honest, self, ticket, number, seen, ranked):  # as if no rank had been given out
        return honest(self, ticket, number, 0, ranked)

    wrap(monkeypatch, Token, "tell", tell)
    monkeypatch.setattr(FlagMetric, "newly_used", lambda self, held, earlier: held)
    plan = followed_plan(epsilon=4)
    assert any("more than one token" in fault for fault in period_faults(plan))


def test_a_token_that_is_never_false_after_the_first_check_in(monkeypatch):
    def tell(honest, self, ticket, number, seen, ranked):
        is_lie = number > 1 and ticket >= self.ranks
        return bytes([self.symbols]) if is_lie else honest(self, ticket, number, seen, ranked)

    wrap(monkeypatch, Token, "tell", tell)
    assert period_finding(followed_plan(), 200_000, 0.001).broken


def test_an_item_that_is_shared_twice(monkeypatch):
    plan = followed_plan(SECURE)
    assert period_faults(plan) == []
    monkeypatch.setattr(FlagMetric, "newly_used", lambda self, held, earlier: held)
    wrap(
        monkeypatch, FlagMetric, "ranked", lambda honest, self, held, _, r: honest(self, held, 0, r)
    )
    assert "shared an item twice" in period_faults(plan)[0]


def test_a_joint_of_items_that_neither_extreme_has(monkeypatch):
    joint = '[metrics.pair]\ntype = "joint"\nof = ["used:i10", "used:i11"]'
    plan = plan_of(f'app = "a"\nepsilon = 2\n[metrics.used]\n{TABLES["used"]}\nweight = 0\n{joint}')
    honest = audit(plan, 12_000, NO_LIMIT)
    assert list(honest.metrics) == ["pair"]
    assert 1.6 < honest.metrics["pair"].bound <= 2
    monkeypatch.setattr(
        JointMetric, "report", lambda self, held, below: bytes([1 << self.symbols(held, below)[0]])
    )
    assert "pair" in broken(audit(plan, 4000, NO_LIMIT))


SECURE_PLAN = plan_of(f'app = "a"\nepsilon = 1\n[metrics.used]\n{TABLES["used"]}\n{SECURE}')


def seeded_noise(monkeypatch, scale):
    source = random.Random(1)

    def gaussian_noise(mechanism):
        return [round(source.gauss(0, scale * mechanism.sigma)) for _ in range(mechanism.length)]

    monkeypatch.setattr(sums, "gaussian_noise", gaussian_noise)


@pytest.mark.parametrize("scale", [1, 0.7])
def test_the_noise_that_a_real_partner_releases_is_measured(monkeypatch, scale):
    seeded_noise(monkeypatch, scale)
    result = audit(SECURE_PLAN, 40, NO_LIMIT)
    noise = result.noise["used"]
    assert noise.measured == pytest.approx(scale * SECURE_PLAN.shared[0].sigma, rel=0.06)
    assert (noise.draws, noise.distance, noise.claimed_distance) == (40 * 41, 6**0.5, 6**0.5)
    assert result.broken == noise.broken == (scale < 1)


def test_a_makers_share_that_tells_the_value(monkeypatch):
    monkeypatch.setattr("hubbub_lab.audit._run.noise_findings", lambda *given: {})
    monkeypatch.setattr(sharing, "secrets", SimpleNamespace(token_bytes=bytes))
    assert "used" in broken(audit(SECURE_PLAN, 200, NO_LIMIT))


@pytest.mark.parametrize(
    ("spoil", "flaw"),
    [
        (lambda noise: noise, None),
        (lambda noise: noise[:1].repeat(len(noise), axis=0), "shape"),
        (lambda noise: noise[::2].repeat(2, axis=0), "two batches"),
        (lambda noise: noise[:, ::2].repeat(2, axis=1), "two entries"),
        (lambda noise: np.where(noise % 4 == 0, 2 * noise, 0), "shape"),  # of the right variance
    ],
)
def test_noise_that_is_reused_or_of_another_shape(spoil, flaw):
    mechanism = SECURE_PLAN.shared[0]
    noise = np.random.default_rng(0).normal(0, mechanism.sigma, (200, 40)).round()
    finding = judge(mechanism, [RevealedSum((0,), row) for row in spoil(noise).tolist()], 1e-6)
    assert finding.broken == bool(flaw)
    assert flaw is None or flaw in finding.flaw


def test_a_device_that_moves_the_sum_too_far():
    noise = np.random.default_rng(0).normal(0, 30, 40).round().tolist()
    released = [RevealedSum(summand, noise) for summand in ((0, 0, 0), (2, 1, 2))]
    finding = judge(SECURE_PLAN.shared[0], released, 1e-6)
    assert (finding.distance, finding.broken) == (3, True)


@pytest.mark.parametrize("epsilon", [1, 20])
def test_the_real_noise_raises_no_alarm(epsilon):
    """At epsilon 20 most draws are zero, and their variance is well under sigma squared."""
    plan = plan_of(f'app = "a"\nepsilon = {epsilon}\n[metrics.page]\n{TABLES["page"]}\n{SECURE}')
    released = [RevealedSum((0,), sums.gaussian_noise(plan.shared[0])) for _ in range(20)]
    finding = judge(plan.shared[0], released, 1e-9)
    assert finding.refutable
    assert not finding.broken

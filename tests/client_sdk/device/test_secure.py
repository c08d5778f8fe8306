"""A client with a secure plan."""

import array
import math
from decimal import Decimal
from fractions import Fraction

import dp_accounting
import numpy as np
import pytest

from hubbub.core.rule.outbox import MAX_BYTES, Outbox
from hubbub.testing import Clock, FakeClient
from tests.support.apps import NOON, people_plan
from tests.support.plans import SECURE, plan_of
from tests.support.servers import wait_until

TOP = 'app = "notes"\nepsilon = 1\nsend = "early"\n'
FLAG = '[metrics.crashed]\ntype = "flag"\n'
VECTOR = '[metrics.update]\ntype = "vector"\nlength = {}\nclip = 1.0\n'


@pytest.fixture(autouse=True)
def secure(app):
    app.ship(plan_of(TOP + VECTOR.format(3) + SECURE))


@pytest.mark.parametrize(
    ("url", "allowed"),
    [
        ("https://t.example.com", True),
        ("http://localhost:8470", True),
        ("http://127.0.0.2", True),
        ("http://[::1]:8470", True),
        ("http://t.example.com", False),
        ("http://127.0.0.1.example.com", False),
        ("http://localhost.example.com", False),
        ("http://192.0.2.1", False),
    ],
)
def test_it_needs_https_except_on_loopback(url, allowed):
    FakeClient(people_plan(), url)
    if allowed:
        assert FakeClient(people_plan(end=SECURE), url).status().enabled
    else:
        with pytest.raises(ValueError, match="https:// in secure mode"):
            FakeClient(people_plan(end=SECURE), url)


@pytest.mark.parametrize("missing", ["cryptography", "Cryptodome", "hpke"])
def test_without_the_extra_it_is_off_and_says_why(app, collector, missing):
    said = app.run(f"""
        from importlib.machinery import PathFinder
        find = PathFinder.find_spec
        PathFinder.find_spec = lambda name, *rest: (
            None if name.endswith({missing!r}) else find(name, *rest))
        telemetry = client()
        print(telemetry.flush(), telemetry.status().off_because, telemetry.opt_out())
    """)
    assert said.startswith("False secure mode needs") and said.endswith("hubbub[secure] True")
    assert (collector.requests, list(app.files())) == ([], ["notes@opted-out"])


def test_a_run_with_nothing_due_loads_no_cryptography(app, collector):
    code = """
        telemetry = client(detach={})
        telemetry.record("update", [1, 2, 3])
        telemetry.close()
        print({{"cryptography", "Cryptodome", "hashlib", "msgpack"}} & set(sys.modules))
    """
    assert "crypto" not in app.run(code.format(True)).lower()
    assert wait_until(collector.uploads)[0].envelope
    wait_until(lambda: b'"body"' not in app.files()["notes@state"])
    assert app.run(code.format(False)) == "set()"


def days_of(telemetry, days):
    for day in range(days):
        telemetry.advance(days=bool(day))
        telemetry.flush()
    return telemetry.status()


@pytest.mark.parametrize("days", [1, 12, 90])
def test_the_ledger_agrees_with_dp_accounting(days):
    plan = plan_of(TOP + FLAG + SECURE)
    telemetry = FakeClient(plan)
    status = days_of(telemetry, days)
    noise = dp_accounting.GaussianDpEvent(plan.shared[0].sigma)
    orders = np.geomspace(1.01, 200, 2000)
    renyi = dp_accounting.rdp.RdpAccountant(orders).compose(noise, days)
    assert status.epsilon_spent == pytest.approx(renyi.get_epsilon(1e-6), rel=1e-4)
    assert status.epsilon_spent >= dp_accounting.get_epsilon_gaussian(
        plan.shared[0].sigma / math.sqrt(days), 1e-6
    )
    assert status.epsilon_at_delta == status.epsilon_spent
    at_other = telemetry.status(1e-9).epsilon_at_delta
    assert at_other == pytest.approx(renyi.get_epsilon(1e-9), rel=1e-4)


def test_a_lifetime_is_spent_by_zcdp():
    status = days_of(FakeClient(plan_of(TOP + "lifetime_epsilon = 4\n" + FLAG + SECURE)), 20)
    assert (status.periods_sealed, 3.7 < status.epsilon_spent <= 4) == (12, True)
    assert "lifetime_epsilon" in status.off_because


def test_local_uploads_and_text_add_to_the_secure_loss():
    def spent(telemetry):
        telemetry.close()
        return telemetry.status().epsilon_spent

    alone = spent(FakeClient(plan_of(TOP + FLAG + SECURE)))
    text = f'{TOP}{FLAG}[metrics.wish]\ntype = "text"\n{SECURE}local_epsilon = 6'
    assert spent(FakeClient(plan_of(text))) == pytest.approx(alone + 6, abs=1e-3)
    clock = Clock(NOON)
    telemetry = FakeClient(plan_of(TOP + FLAG), clock=clock)
    telemetry.close()
    for _ in range(2):  # the first upload after the change is left out, and costs nothing
        clock.advance(days=1)
        telemetry.restart(plan_of(TOP + FLAG + SECURE))
    assert spent(telemetry) == pytest.approx(1 + alone)
    assert alone < telemetry.status().epsilon_at_delta <= 1 + alone


@pytest.mark.parametrize(
    "vector",
    [
        [0, 1, 2],
        (0.0, 1.0, 2.0),
        range(3),
        array.array("f", [0, 1, 2]),
        np.arange(3),
        np.arange(3, dtype=np.float32),
        np.arange(3, dtype=np.longdouble),
        [Fraction(0), Decimal(1), np.float16(2)],
    ],
    ids=repr,
)
def test_a_vector_is_any_sequence_of_real_numbers(app, seals, vector):
    app.visit()
    app.visit(("update", [9, 9, 9]), ("update", vector))
    app.clock.advance(days=1)
    app.visit()
    assert list(seals.values())[1] == {"update": [0, 1, 2]}


def test_a_vector_is_read_when_it_is_recorded(app):
    client, vector = app.client(), np.ones(3)
    client.record("update", vector)
    vector[0] = np.nan
    assert client.status().recorded == {"update": [1, 1, 1]}


def test_no_vector_right_or_wrong_changes_whether_or_what_size_is_sent(app, collector):
    wrong = [[1, 2], [1, 2, math.nan], [1, 2, math.inf], np.ones((3, 3)), "abc", [1, 2, 3j], None]
    right = [[0, 0, 0], [1e308] * 3, [5e-324, 0, 0]]
    for at, vector in enumerate(wrong + right):
        status = app.visit(("update", vector), strict=False)
        assert ("3 finite numbers" in (status.last_error or "")) == (at < len(wrong))
        app.clock.advance(days=1)
    assert len(collector.requests) == len(wrong + right)
    assert len({len(body) for _, _, body in collector.requests}) == 1


def test_large_uploads_wait_and_go_in_requests_that_a_collector_takes(app, collector):
    plan = plan_of(TOP + VECTOR.format(1000) + SECURE)
    app.ship(plan)
    collector.reply = "hang up"
    for _ in range(4):
        app.visit()
        app.clock.advance(days=1)
    collector.reply = None
    assert app.visit().waiting == []
    assert plan.largest_upload > 150_000 and len(collector.uploads()) == 5
    assert max(len(body) for _, _, body in collector.requests) <= 512 * 1024


def test_large_uploads_that_never_leave_are_bounded():
    outbox, size = Outbox(), 256 * 1024
    for number in range(30):
        outbox.add({"number": number, "start": 0, "end": 1, "body": "00" * size})
    assert [each["number"] for each in outbox.uploads] == list(range(30))[-MAX_BYTES // size :]

"""A secure upload, from `seal` to the sum of both servers' shares."""

import random

import msgpack
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hubbub import seal
from hubbub.core.marks import Marks
from hubbub.core.secure import verify
from hubbub.core.secure.prio3.circuits import Count, Histogram, MultihotCountVec, Range
from hubbub.core.secure.prio3.vdaf import Prio3
from tests.support.plans import PARTNER_KEY, SECURE, plan_of
from tests.support.sharing import VERIFY_KEY, added_by, opened

SCHEMA = """
app = "notes"
epsilon = 1.0
send = "early"
count_devices = true
[segments]
os = ["linux", "macos"]
[metrics]
crashed = { type = "flag" }
capped = { type = "set", items = ["a", "b", "c", "d", "e"], max_items = 2, period = "month" }
whole = { type = "set", items = ["a", "b", "c"] }
theme = { type = "choice", items = ["light", "dark"] }
rating = { type = "number", min = 0, max = 254 }
notes = { type = "number", min = 0, max = 254, default = 7 }
startup = { type = "histogram", buckets = [10, 20] }
both = { type = "joint", of = ["theme", "crashed"] }
"""
PLAN = plan_of(SCHEMA + SECURE)
VALUES = {
    "crashed": True,
    "capped": ["b"],
    "whole": ["a", "c"],
    "theme": "dark",
    "rating": 54,
    "notes": 1000,
    "startup": 15,
}


def rejection(upload, plan=PLAN, partners_plan=None):
    with pytest.raises(verify.Rejected) as raised:
        added_by(plan, upload, partners_plan)
    return raised.value.reason


def test_the_shares_add_up_to_what_was_recorded():
    assert added_by(PLAN, opened(seal(PLAN, VALUES))) == {
        "crashed": [1],
        "capped": [0, 1, 0, 0, 0, 0],  # followed, so the last entry is "more than the cap"
        "whole": [1, 0, 1],
        "theme": [0, 1, 0],
        "rating": [54, 200],
        "notes": [254],
        "startup": [0, 1, 0, 0],
        "both": [0, 0, 1, 0, 0, 0],
    }


def test_the_shares_of_a_device_that_recorded_nothing():
    assert added_by(PLAN, opened(seal(PLAN, {}))) == {
        "crashed": [0],
        "capped": [0, 0, 0, 0, 0, 0],
        "whole": [0, 0, 0],
        "theme": [0, 0, 1],
        "rating": [0, 0],
        "notes": [7],
        "startup": [0, 0, 0, 1],
        "both": [0, 0, 0, 0, 0, 1],
    }


@pytest.mark.parametrize(
    ("period", "held", "last_entry"),
    [("day", "", 1), ("day", "b", 1), ("day", "abc", 0), ("month", "ab", 0), ("month", "abc", 1)],
)
def test_the_last_entry_of_a_capped_set(period, held, last_entry):
    """It says "under the cap" for a set that is carried, and "over the cap" for a followed one."""
    plan = plan_of(SCHEMA.replace('"month"', f'"{period}"') + SECURE)
    *items, last = added_by(plan, opened(seal(plan, {"capped": list(held)})))["capped"]
    assert (sum(items), last) == (min(len(held), 2), last_entry)


numbers = st.floats(-1e12, 1e12)


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(
    st.fixed_dictionaries(
        {},
        optional={
            "crashed": st.booleans(),
            "capped": st.sets(st.sampled_from("abcde")),
            "whole": st.sets(st.sampled_from("abc")),
            "theme": st.sampled_from(["light", "dark"]),
            "rating": numbers,
            "notes": numbers,
            "startup": numbers,
        },
    )
)
def test_neither_validity_nor_length_depends_on_values(values):
    upload = seal(PLAN, values)
    assert len(upload) == len(seal(PLAN, {})) <= PLAN.largest_upload
    assert added_by(PLAN, opened(upload)).keys() == PLAN.metrics.keys()


def test_an_upload_carries_all_that_is_due_and_no_more():
    upload = opened(seal(PLAN, VALUES, marks=Marks(["day"], first=["day"])))
    assert list(added_by(PLAN, upload)) == [name for name in PLAN.metrics if name != "capped"]
    assert len(upload.envelope) == PLAN.envelope_length(upload.reports)


def test_an_upload_with_nothing_due_has_no_envelope():
    monthly = 'app = "a"\nepsilon = 1\nsend = "early"\n[metrics.f]\ntype = "flag"\nperiod = "month"'
    plan = plan_of(monthly + SECURE)
    assert opened(seal(plan, {"f": True}, marks=Marks([])))[1:] == ({}, b"")
    assert plan.cost([]).rho == 0


def test_text_is_randomized_on_the_device_beside_the_shares():
    plan = plan_of(SCHEMA + 'query = { type = "text" }' + SECURE + "local_epsilon = 5")
    upload = opened(seal(plan, VALUES | {"query": "export"}))
    assert plan.metrics["query"].mechanism.accepts(upload.reports[8])
    assert list(added_by(plan, upload)) == list(PLAN.metrics)


def test_shares_come_from_no_seed_that_the_host_app_can_set():
    shares = set()
    for _ in range(2):
        random.seed(1)
        shares.add(opened(seal(PLAN, VALUES)).reports[0][:8])  # the flag, less the partner's share
    assert len(shares) == 2


@pytest.mark.parametrize(
    "change",
    [
        {"upload_id": bytes(16)},
        {"start": 86400},
        {"segments": (1,)},
        {"marks": Marks(["day", "month"], first=["day", "week", "month"], new=True, age="0").code},
    ],
    ids=lambda change: next(iter(change)),
)
def test_the_envelope_opens_only_under_its_own_header(change):
    upload = opened(seal(PLAN, VALUES, {"os": "linux"}))
    altered = upload._replace(header=verify.Header(**vars(upload.header) | change))
    assert rejection(altered) == "undecryptable"


def test_the_envelope_opens_only_under_its_own_lock():
    weaker = plan_of(SCHEMA.replace("epsilon = 1.0", "epsilon = 20") + SECURE)
    assert rejection(opened(seal(PLAN, VALUES)), partners_plan=weaker) == "undecryptable"


def test_the_envelope_binds_all_of_the_locks_hash():
    alike = plan_of(SCHEMA + SECURE)
    alike._sha256 = PLAN.sha256[:-1] + bytes([PLAN.sha256[-1] ^ 1])
    assert alike.digest == PLAN.digest
    assert rejection(opened(seal(PLAN, VALUES)), partners_plan=alike) == "undecryptable"


def flipped(upload, index, at):
    report = bytearray(upload.reports[index])
    report[at] ^= 1
    return upload._replace(reports=upload.reports | {index: bytes(report)})


@pytest.mark.parametrize("at", [0, 63])
def test_the_envelope_binds_the_public_shares(at):
    assert rejection(flipped(opened(seal(PLAN, VALUES)), 1, at)) == "undecryptable"


@pytest.mark.parametrize("index", PLAN.shared)
def test_an_altered_share_fails_its_proof(index):
    upload = opened(seal(PLAN, VALUES))
    assert rejection(flipped(upload, index, PLAN.shared[index].public_length)) == "bad_proof"


def test_a_share_outside_the_field_is_malformed():
    upload = opened(seal(PLAN, VALUES))
    spoiled = upload.reports | {0: b"\xff" * len(upload.reports[0])}
    assert rejection(upload._replace(reports=spoiled)) == "malformed"


def test_shares_of_two_metrics_cannot_be_swapped():
    plan = plan_of('app = "a"\nepsilon = 1\n[metrics]\nf.type = "flag"\ng.type = "flag"' + SECURE)
    upload = opened(seal(plan, {"f": True}))
    swapped = upload._replace(reports={0: upload.reports[1], 1: upload.reports[0]})
    assert rejection(swapped, plan) == "bad_proof"


@pytest.mark.parametrize(
    ("circuit", "lie"),
    [
        (Count, lambda self, measurement: [2]),
        (Histogram, lambda self, measurement: [1, 1] + [0] * (self.output_length - 2)),
        (MultihotCountVec, lambda self, _: [1] * self.output_length + self.weight.encode(2)),
        (Range, lambda self, number: [9] * self.bits),
    ],
)
def test_a_liar_cannot_count_for_more_than_one_device(monkeypatch, circuit, lie):
    monkeypatch.setattr(circuit, "encode", lie)
    assert rejection(opened(seal(PLAN, VALUES))) == "bad_proof"


def test_a_false_part_of_the_partners_joint_randomness_is_seen_by_the_partner(monkeypatch):
    """The maker would refuse it in the draft's last step, which here is the partner's."""
    honest = Prio3._joint_part
    with monkeypatch.context() as patch:
        patch.setattr(
            Prio3,
            "_joint_part",
            lambda self, server, *rest: honest(self, server, *rest)[:: -1 if server else 1],
        )
        upload = opened(seal(PLAN, VALUES))
    assert rejection(upload) == "bad_proof"


json_like = st.recursive(
    st.none() | st.integers(-(2**63), 2**64 - 1) | st.binary(max_size=70) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=9) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=12,
)


@settings(max_examples=300, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 5), json_like)
def test_any_other_request_is_rejected_with_a_reason(at, junk):
    request, _ = verify.maker_share(PLAN, VERIFY_KEY, *opened(seal(PLAN, {}, at=0)))
    fields = msgpack.unpackb(request)
    if fields[at] != junk:
        fields[at] = junk
        with pytest.raises(verify.Rejected):
            request = verify.read_request(PLAN, msgpack.packb(fields))
            verify.partner_share(PLAN, VERIFY_KEY, PARTNER_KEY, request)


def test_a_metric_that_stays_local_leaves_out_none_that_follow_it():
    metrics = '[metrics]\na = { type = "text" }\nb = { type = "flag" }'
    plan = plan_of(f'app = "a"\nepsilon = 1\n{metrics}{SECURE}local_epsilon = 6')
    reports = msgpack.unpackb(seal(plan, {"b": True}), strict_map_key=False)[5]
    assert (list(reports), list(plan.shared)) == ([0, 1], [1])

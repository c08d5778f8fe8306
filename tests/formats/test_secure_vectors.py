"""The test vectors in docs/secure-formats.md are what the SDK does."""

import json
import re
from hashlib import sha256
from pathlib import Path

import pytest

from hubbub import Plan, seal
from hubbub.core.secure import sharing, verify
from hubbub.core.secure.envelope import open_envelope
from tests.support.plans import PARTNER_KEY
from tests.support.sharing import VERIFY_KEY, added_by, opened

PAGE = (Path(__file__).parents[2] / "docs/secure-formats.md").read_text(encoding="utf-8")
LOCK, VECTORS, ENCODINGS = re.findall(r"```json\n(.*?)```", PAGE, re.DOTALL)
PLAN, VECTORS = Plan(LOCK), json.loads(VECTORS)


@pytest.fixture
def upload(monkeypatch):
    def the_pages_envelope(contents, public_key, info):
        envelope = bytes.fromhex(VECTORS["envelope"])
        assert info.hex() == VECTORS["info"]
        assert open_envelope(envelope, PARTNER_KEY, info) == contents
        return envelope

    monkeypatch.setattr("secrets.token_bytes", lambda count: bytes(range(count)))
    monkeypatch.setattr(sharing, "close_envelope", the_pages_envelope)
    return seal(PLAN, {"crashed": True, "theme": "dark"}, {"os": "linux"}, VECTORS["period"])


def test_the_lock():
    assert PLAN.sha256.hex() == VECTORS["lock_sha256"]
    assert PLAN.secure.partner.fingerprint == VECTORS["fingerprint"]
    assert (PARTNER_KEY.hex(), VERIFY_KEY.hex()) == (VECTORS["private_key"], VECTORS["verify_key"])


def test_the_upload(upload):
    header, reports, _ = opened(upload)
    assert header.marks == VECTORS["marks"]
    assert reports[0].hex() == VECTORS["crashed_report"]
    assert sha256(reports[1]).hexdigest() == VECTORS["theme_report_sha256"]
    assert sha256(upload).hexdigest() == VECTORS["upload_sha256"]


def test_info_is_what_the_page_says_it_is(upload):
    period, segment, marks = VECTORS["period"].to_bytes(8), bytes(2), VECTORS["marks"].to_bytes(2)
    bound = PLAN.sha256 + bytes(range(16)) + period + segment + marks + opened(upload)[1][1][:64]
    assert (b"hubbub envelope" + sha256(bound).digest()).hex() == VECTORS["info"]


def test_verifying(upload):
    request, outputs = verify.maker_share(PLAN, VERIFY_KEY, *opened(upload))
    assert sha256(request).hexdigest() == VECTORS["request_sha256"]
    assert [list(map(str, each)) for each in outputs.values()] == list(VECTORS["outputs"].values())
    assert added_by(PLAN, opened(upload)) == VECTORS["added"]


@pytest.mark.parametrize(("length", "half_range"), [(1, 127), (64, 511), (1000, 2047)])
def test_the_levels_of_a_vector(length, half_range):
    lock = json.loads(LOCK)
    mechanism = {"name": "prio3", "sigma": "1e6", "chunk_length": 1}
    table = {"name": "v", "type": "vector", "length": length, "clip": "1", "mechanism": mechanism}
    metric = Plan(json.dumps(lock | {"metrics": [table]})).metrics["v"]
    slack = int(length**0.5) + 1
    squared = min(4 * (half_range + slack) ** 2, 4 * half_range**2 * length)
    assert (metric.half_range, metric.mechanism.squared_sensitivity) == (half_range, squared)


@pytest.mark.parametrize(("table", "value", "vector"), json.loads(ENCODINGS))
def test_the_vector_that_a_value_adds(table, value, vector):
    mechanism = {"name": "prio3", "sigma": "1e6", "chunk_length": 1}
    metrics = [{"name": "m", **table, "mechanism": mechanism}]
    plan = Plan(json.dumps(json.loads(LOCK) | {"metrics": metrics}))
    assert added_by(plan, opened(seal(plan, {"m": value}, at=VECTORS["period"]))) == {"m": vector}

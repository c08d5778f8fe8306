import json

import pytest

from hubbub import PlanError
from hubbub.core.secure.zcdp import epsilon_of
from hubbub_analysis.planner import make_plan
from hubbub_lab.schemas import load_schema
from tests.support.plans import NOTES, PARTNER, SECURE, plan_of

HEAD = 'app = "a"\nepsilon = 1\n'
FLAG = HEAD + '[metrics.m]\ntype = "flag"'


def items(count):
    return json.dumps([str(at) for at in range(count)])


def test_sigma_is_4_53_for_a_sensitivity_of_1():
    assert plan_of(FLAG + SECURE).shared[0].sigma == pytest.approx(4.53, abs=0.005)


@pytest.mark.parametrize("epsilon", [0.05, 0.3, 1, 4, 20])
@pytest.mark.parametrize("delta", [1e-15, 1e-6, 1e-5])
def test_an_upload_with_all_metrics_spends_just_its_epsilon(epsilon, delta):
    plan = plan_of(NOTES.replace("4.0", str(epsilon)) + SECURE + f"delta = {delta}")
    assert 0.999 * epsilon < epsilon_of(plan.cost(["day"]).rho, delta) <= epsilon
    assert plan.metrics_per_upload == 5


def test_four_times_the_weight_halves_the_noise():
    shared = plan_of(FLAG + '\n[metrics.n]\ntype = "flag"\nweight = 4' + SECURE).shared
    assert shared[0].sigma == pytest.approx(2 * shared[1].sigma, rel=1e-3)


def test_the_most_uneven_weights_can_be_planned():
    heavy = "".join(f'\n[metrics.n{at}]\ntype = "flag"\nweight = 100' for at in range(199))
    light = (
        'app = "a"\nepsilon = 0.05\n[metrics.m]\ntype = "number"\nmin = 0\nmax = 1\nweight = 0.01'
    )
    assert len(plan_of(light + heavy + SECURE + "delta = 1e-15").shared) == 200


def test_a_part_with_no_weight_gets_no_share_of_epsilon():
    joint = '\nweight = 0\n[metrics.n]\ntype = "flag"\nweight = 0\n[metrics.j]\ntype = "joint"'
    plan = plan_of(FLAG + joint + '\nof = ["m", "n"]' + SECURE)
    assert list(plan.shared) == [2]
    assert plan.shared[2].sigma == pytest.approx(4.53 * 2**0.5, abs=0.01)


def test_the_chunk_length_gives_the_shortest_proof():
    [shared] = plan_of(
        HEAD + f'[metrics.m]\ntype = "set"\nitems = {items(294)}' + SECURE
    ).shared.values()
    lengths = [shared.encoding.circuit(chunk).proof_length for chunk in range(1, 300)]
    assert shared.circuit.proof_length == min(lengths)


def test_an_upload_past_256_kib_is_refused():
    sets = (
        f'[metrics.m]\ntype = "set"\nitems = {items(9000)}\n[metrics.n]\ntype = "choice"\nitems = '
    )
    assert plan_of(HEAD + sets + items(6000) + SECURE).largest_upload <= 256 * 1024
    with pytest.raises(
        PlanError, match=r"287 KiB, and the limit is 256 KiB\. The largest .* is m,"
    ):
        plan_of(HEAD + sets + items(8500) + SECURE)


@pytest.mark.parametrize(
    ("schema", "complaint"),
    [
        (FLAG + "\n[secure]", "secure.partner: is missing"),
        ("secure = true\n" + FLAG, "secure: must be a table"),
        (FLAG + SECURE + "detla = 1e-6", "Did you mean 'delta'"),
        (FLAG + SECURE + "delta = 0.01", "secure.delta: must be from 1e-15 to 1e-05"),
        (FLAG + SECURE + "local_epsilon = 6", "no metric stays local"),
        (FLAG + '\n[metrics.t]\ntype = "text"' + SECURE, "metrics.t needs it"),
        (HEAD + '[metrics.t]\ntype = "text"' + SECURE + "local_epsilon = 6", "nothing to do"),
    ],
)
def test_a_wrong_schema_is_told_what_to_do(schema, complaint):
    with pytest.raises(PlanError, match=complaint):
        plan_of(schema)


@pytest.fixture
def beside(tmp_path):
    def plan_with(partner_file):
        (tmp_path / "hubbub.toml").write_text(FLAG + SECURE)
        if partner_file is not None:
            (tmp_path / "partner.json").write_bytes(partner_file)
        return make_plan(load_schema(tmp_path / "hubbub.toml"))

    return plan_with


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_partners_file_is_read_from_beside_the_schema(beside, encoding):
    text = json.dumps(PARTNER, indent=2).replace("\n", "\r\n")
    assert beside(text.encode(encoding)) == plan_of(FLAG + SECURE)


@pytest.mark.parametrize(
    ("contents", "complaint"),
    [
        (None, "No such file.*relative to"),
        (b"<html>", "is not a partner's public file"),
        (json.dumps(PARTNER | {"secret": "ab"}).encode(), "is the secret for your server"),
        (json.dumps({"format": 1, "private_key": "ab"}).encode(), "is the partner's private key"),
        (json.dumps(PARTNER | {"format": 2}).encode(), "newer Hubbub"),
        (json.dumps(PARTNER | {"public_key": "ab"}).encode(), "public_key: must be 64 hex"),
        (json.dumps(PARTNER | {"public_key": "00" * 32}).encode(), "public_key: is not a usable"),
    ],
)
def test_a_wrong_partners_file_is_named(beside, contents, complaint):
    with pytest.raises(PlanError, match="partner.json: .*" + complaint):
        beside(contents)

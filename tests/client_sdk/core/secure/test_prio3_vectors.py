"""The draft's published vectors, at every step."""

import json

import pytest

from hubbub.core.secure.prio3 import circuits, xof
from hubbub.core.secure.prio3.field import FIELD128
from hubbub.core.secure.prio3.vdaf import Prio3

VARIANTS = {
    "Count": (3, ()),
    "Sum": (3, ("max_measurement",)),
    "SumVec": (2, ("length", "max_measurement", "chunk_length")),
    "Histogram": (3, ("length", "chunk_length")),
    "MultihotCountVec": (3, ("length", "max_weight", "chunk_length")),
}
CASES = [(name, number) for name, (count, _) in VARIANTS.items() for number in range(count)]


def test_every_file_of_vectors_is_used(real_data):
    files = {path.stem for path in (real_data / "vdaf").glob("*.json")}
    assert files == {"XofTurboShake128", *(f"Prio3{name}_{number}" for name, number in CASES)}


def test_the_xof_matches(real_data):
    vector = json.loads((real_data / "vdaf" / "XofTurboShake128.json").read_text())
    inputs = [bytes.fromhex(vector[key]) for key in ("seed", "dst", "binder")]
    assert xof.derive_seed(*inputs).hex() == vector["derived_seed"]
    expanded = xof.expand(FIELD128, *inputs, vector["length"])
    assert FIELD128.encode(expanded).hex() == vector["expanded_vec_field128"]


@pytest.mark.parametrize(("name", "number"), CASES)
def test_prio3_matches(real_data, name, number):
    vector = json.loads((real_data / "vdaf" / f"Prio3{name}_{number}.json").read_text())
    circuit = getattr(circuits, name)(*(vector[key] for key in VARIANTS[name][1]))
    prio3 = Prio3(circuit, bytes.fromhex(vector["ctx"]), vector["shares"])
    key, field = bytes.fromhex(vector["verify_key"]), circuit.field
    outputs = []
    for report in vector["reports"]:
        nonce = bytes.fromhex(report["nonce"])
        public, inputs = prio3.shard(report["measurement"], nonce, bytes.fromhex(report["rand"]))
        assert public.hex() == report["public_share"]
        assert [share.hex() for share in inputs] == report["input_shares"]

        started = [
            prio3.verify_init(key, at, nonce, public, each) for at, each in enumerate(inputs)
        ]
        assert [[share.hex() for _, share in started]] == report["verifier_shares"]
        message = prio3.verifier_shares_to_message([share for _, share in started])
        assert [message.hex()] == report["verifier_messages"]
        outputs.append([prio3.verify_next(state, message) for state, _ in started])
        assert [field.encode(share).hex() for share in outputs[-1]] == report["out_shares"]

    sums = [
        [sum(column) for column in zip(*server, strict=True)]
        for server in zip(*outputs, strict=True)
    ]
    assert [field.encode(each).hex() for each in sums] == vector["agg_shares"]
    result = [sum(column) % field.modulus for column in zip(*sums, strict=True)]
    assert (result[0] if name in ("Count", "Sum") else result) == vector["agg_result"]

"""Prio3 against devices that lie and messages that were tampered with."""

import copy
import itertools
import random

import pytest

from hubbub.core.secure.prio3 import proofs, xof
from hubbub.core.secure.prio3.circuits import (
    Count,
    Histogram,
    MultihotCountVec,
    Range,
    Sum,
    SumVec,
)
from hubbub.core.secure.prio3.field import FIELD64, PrimeField
from hubbub.core.secure.prio3.vdaf import Prio3

KEY, NONCE = bytes(range(32)), bytes(range(16))
# A circuit, and each of its valid measurements with the vector that it adds.
HONEST = {
    "count": (Count(), [(0, [0]), (1, [1])]),
    "sum": (Sum(5), [(number, [number]) for number in range(6)]),
    "sumvec": (
        SumVec(2, 2, 3),
        [(pair, list(pair)) for pair in itertools.product(range(3), repeat=2)],
    ),
    "histogram": (Histogram(3, 2), [(0, [1, 0, 0]), (1, [0, 1, 0]), (2, [0, 0, 1])]),
    "multihot": (
        MultihotCountVec(3, 2, 2),
        [(bits, list(bits)) for bits in itertools.product((0, 1), repeat=3) if sum(bits) <= 2],
    ),
}


def shard(prio3, measurement):
    return prio3.shard(measurement, NONCE, random.Random(1).randbytes(prio3.rand_size))


def start(prio3, public, inputs, nonce=NONCE):
    return [prio3.verify_init(KEY, at, nonce, public, each) for at, each in enumerate(inputs)]


def finish(prio3, started):
    message = prio3.verifier_shares_to_message([share for _, share in started])
    outputs = [prio3.verify_next(state, message) for state, _ in started]
    return [sum(column) % prio3.field.modulus for column in zip(*outputs, strict=True)]


def flips(message):
    for at in range(len(message)):
        yield message[:at] + bytes([message[at] ^ 1]) + message[at + 1 :]
    yield message + b"\0"
    if message:
        yield message[:-1]
        yield b""


@pytest.mark.parametrize("name", HONEST)
def test_every_honest_measurement_is_accepted_in_messages_of_one_size(name):
    circuit, cases = HONEST[name]
    prio3, sizes = Prio3(circuit, b"test"), set()
    for measurement, added in cases:
        public, inputs = shard(prio3, measurement)
        assert finish(prio3, start(prio3, public, inputs)) == added
        sizes.add((len(public), *map(len, inputs)))
    assert len(sizes) == 1


@pytest.mark.parametrize("name", HONEST)
def test_an_encoding_is_accepted_only_if_it_adds_what_an_honest_device_could(name):
    circuit, cases = HONEST[name]
    liar = copy.copy(circuit)
    liar.encode = list
    prio3, accepted = Prio3(liar, b"test"), set()
    for encoded in itertools.product((0, 1, 2, -1), repeat=circuit.encoded_length):
        try:
            accepted.add(tuple(finish(prio3, start(prio3, *shard(prio3, encoded)))))
        except ValueError as error:
            assert "proof fails" in str(error)
        else:
            assert set(encoded) <= {0, 1}
    assert accepted == {tuple(added) for _, added in cases}


@pytest.mark.parametrize("name", HONEST)
def test_a_proof_of_a_valid_measurement_does_not_cover_an_invalid_one(name, monkeypatch):
    circuit, cases = HONEST[name]
    honest, prove = circuit.encode(cases[1][0]), proofs.prove
    monkeypatch.setattr(proofs, "prove", lambda _, __, *rest: prove(circuit, honest, *rest))
    liar = copy.copy(circuit)
    liar.encode = lambda _: [honest[0] + 1000, *honest[1:]]
    prio3 = Prio3(liar, b"test")
    with pytest.raises(ValueError, match="proof fails"):
        finish(prio3, start(prio3, *shard(prio3, None)))


@pytest.mark.parametrize("name", HONEST)
def test_a_change_to_any_byte_of_any_message_is_refused(name):
    circuit, cases = HONEST[name]
    prio3 = Prio3(circuit, b"test")
    public, (leader, helper) = shard(prio3, cases[1][0])
    altered = [(each, [leader, helper]) for each in flips(public)]
    altered += [(public, [each, helper]) for each in flips(leader)]
    altered += [(public, [leader, each]) for each in flips(helper)]
    for report in altered:
        with pytest.raises(ValueError):
            finish(prio3, start(prio3, *report))

    (state, share), other = start(prio3, public, [leader, helper])
    for each in flips(share):
        with pytest.raises(ValueError):
            finish(prio3, [(state, each), other])
    with pytest.raises(ValueError, match="every server"):
        prio3.verifier_shares_to_message([share])
    for each in flips(prio3.verifier_shares_to_message([share, other[1]])):
        with pytest.raises(ValueError, match="joint randomness"):
            prio3.verify_next(state, each)


def test_a_report_holds_only_under_its_own_context_and_nonce():
    prio3, elsewhere = Prio3(Histogram(3, 2), b"test"), Prio3(Histogram(3, 2), b"other")
    report = shard(prio3, 1)
    with pytest.raises(ValueError):
        finish(elsewhere, start(elsewhere, *report))
    with pytest.raises(ValueError):
        finish(prio3, start(prio3, *report, nonce=bytes(16)))


def test_an_element_written_past_the_modulus_is_refused():
    with pytest.raises(ValueError, match="outside the field"):
        FIELD64.decode(FIELD64.modulus.to_bytes(8, "little"), 1)


def test_a_test_point_on_a_wire_is_refused():
    with pytest.raises(ValueError, match="test point"):
        proofs.query(Count(), [1], [0] * 5, [FIELD64.modulus - 1], [], 2)


def test_the_xof_skips_integers_outside_the_field():
    small, whole = PrimeField(3, 6, 1), PrimeField(1, 8, 1)  # moduli 193 and 257, a byte each
    stream = xof.expand(whole, KEY, b"tag", b"", 200)
    assert xof.expand(small, KEY, b"tag", b"", 100) == [x for x in stream if x < 193][:100]
    assert max(stream[:100]) >= 193


@pytest.mark.parametrize("most", [1, 2, 7, 8, 12, 255])
def test_a_range_holds_each_of_its_numbers_and_no_other(most):
    numbers = Range(most)
    assert [numbers.decode(numbers.encode(n)) for n in range(most + 1)] == list(range(most + 1))
    assert numbers.decode([1] * numbers.bits) == most
    for outside in (-1, most + 1):
        with pytest.raises(ValueError):
            numbers.encode(outside)

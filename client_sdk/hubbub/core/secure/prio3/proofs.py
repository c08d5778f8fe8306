"""The fully linear proof that an encoded measurement satisfies its circuit.

Each input of the gadget is a *wire*: a polynomial that takes a random seed at the first root of
unity, then that input's value in each call, then zeros. The proof is the seeds and the gadget of
the wires, a polynomial of twice their degree. The servers read the calls' results off it, and test
it against the wires at one random point. The seeds hide the wires' values there.
"""

from __future__ import annotations

from operator import mul

from hubbub.core.secure.prio3.polynomials import values_between, weights_at

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hubbub.core.secure.prio3.circuits import Circuit


def prove(circuit: Circuit, encoded: list[int], seeds: list[int], joint: list[int]) -> list[int]:
    """Return the proof that an encoded measurement is valid. `seeds` is the prover's randomness,
    and `joint` is the joint randomness.
    """
    wires = [seeds, *circuit.gadget_inputs(encoded, joint, 1)]
    wires += [[0] * circuit.arity] * (circuit.wire_length - len(wires))
    doubled = [row for pair in zip(wires, values_between(circuit.field, wires)) for row in pair]
    # The degree is 2 * wire_length - 2, so the last point says nothing new.
    return seeds + [circuit.gadget(row) for row in doubled[:-1]]


def query_length(circuit: Circuit) -> int:
    """Return the random elements that `query` takes: a weight for each of several checks, and a
    point.
    """
    return 1 if circuit.checks == 1 else circuit.checks + 1


def query(
    circuit: Circuit,
    encoded: list[int],
    proof: list[int],
    randomness: list[int],
    joint: list[int],
    shares: int,
) -> list[int]:
    """Compute a server's share of the verifier from its shares of the measurement and proof."""
    field, points = circuit.field, circuit.wire_length
    *weights, point = randomness
    if pow(point, points, field.modulus) == 1:
        raise ValueError("the test point would show a wire's value")
    one = field.inverse(shares)
    seeds, gadget = proof[: circuit.arity], proof[circuit.arity :]
    outputs = circuit.outputs(encoded, gadget[2 : 2 * circuit.calls + 1 : 2], one)
    wires = zip(seeds, *circuit.gadget_inputs(encoded, joint, one))
    wire_weights = weights_at(field, point, points, points)
    return [
        sum(map(mul, weights or [1], outputs)),
        *[sum(map(mul, wire, wire_weights)) for wire in wires],
        sum(map(mul, gadget, weights_at(field, point, len(gadget), 2 * points))),
    ]


def decide(circuit: Circuit, verifier: list[int]) -> bool:
    """Tell whether the sum of all servers' shares shows a valid measurement."""
    output, *wires, gadget = verifier
    modulus = circuit.field.modulus
    return output % modulus == 0 and (circuit.gadget(wires) - gadget) % modulus == 0

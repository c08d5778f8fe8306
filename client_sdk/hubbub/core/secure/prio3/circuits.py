"""The five variants: how each encodes a measurement as bits, and the circuit that checks them.

Each circuit calls one gadget of degree 2, and no call's input depends on another's output. So a
circuit is given in two halves: `gadget_inputs` before the calls, and `outputs` after them. Both are
affine, and so work on a share as on a whole measurement, once constants are scaled by `one`, which
is 1 over the number of shares.
"""

from __future__ import annotations

from operator import mul

from hubbub.core.secure.prio3 import SEED_SIZE
from hubbub.core.secure.prio3.field import FIELD64, FIELD128

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

    from hubbub.core.secure.prio3.field import PrimeField


class Circuit:
    """A measurement is valid if all `outputs` are zero."""

    algorithm: int  # the draft's ID
    field: PrimeField
    encoded_length: int  # MEAS_LEN
    output_length: int  # OUTPUT_LEN
    arity: int
    calls: int
    checks = 1  # EVAL_OUTPUT_LEN
    joint_length = 0  # JOINT_RAND_LEN

    @property
    def wire_length(self) -> int:
        """The points of a wire polynomial: a seed and the calls, rounded up to a power of two."""
        return 1 << self.calls.bit_length()

    @property
    def proof_length(self) -> int:
        return self.arity + 2 * self.wire_length - 1

    @property
    def verifier_length(self) -> int:
        return self.arity + 2

    @property
    def blind_size(self) -> int:
        """The bytes of a blind, and of a part of the joint randomness, which not all need."""
        return SEED_SIZE if self.joint_length else 0

    @property
    def helper_size(self) -> int:
        """The bytes of a helper's input share: a seed and a blind."""
        return SEED_SIZE + self.blind_size

    def encode(self, measurement: Any) -> list[int]:
        """Encode a measurement as field elements. Raises ValueError if it is not valid."""
        raise NotImplementedError

    def truncate(self, encoded: list[int]) -> list[int]:
        """Return the vector that is added up, or a share of it."""
        return encoded[: self.output_length]

    def gadget(self, inputs: list[int]) -> int:
        """ParallelSum of Mul: the sum of the products of pairs. With one pair it is Mul."""
        return sum(map(mul, inputs[::2], inputs[1::2]))

    def gadget_inputs(self, encoded: list[int], joint: list[int], one: int) -> list[list[int]]:
        """Return the gadget's inputs, with one row for each call of it."""
        raise NotImplementedError

    def outputs(self, encoded: list[int], results: list[int], one: int) -> list[int]:
        """Return the circuit's outputs, given what each call of the gadget returned."""
        raise NotImplementedError


class Range:
    """Integers from 0 to `most` as weighted bits. The weights are powers of two but for the last,
    which makes them add up to `most`, so no bits stand for a number out of range.
    """

    def __init__(self, most: int) -> None:
        self.most = most
        self.bits = most.bit_length()
        self._powers = [1 << bit for bit in range(self.bits - 1)]
        self._weights = [*self._powers, most - sum(self._powers)]

    def encode(self, number: int) -> list[int]:
        if not 0 <= number <= self.most:
            raise ValueError(f"a measurement must be from 0 to {self.most}")
        last = int(number > self.most - self._weights[-1])
        rest = number - last * self._weights[-1]
        return [rest // power % 2 for power in self._powers] + [last]

    def decode(self, bits: list[int]) -> int:
        return sum(map(mul, bits, self._weights))


class Count(Circuit):
    """0 or 1."""

    algorithm, field = 1, FIELD64
    encoded_length = output_length = calls = 1
    arity = 2

    def encode(self, measurement: int) -> list[int]:
        return Range(1).encode(measurement)

    def gadget_inputs(self, encoded: list[int], joint: list[int], one: int) -> list[list[int]]:
        return [encoded * 2]

    def outputs(self, encoded: list[int], results: list[int], one: int) -> list[int]:
        return [results[0] - encoded[0]]


class Sum(Circuit):
    """An integer from 0 to `most`."""

    algorithm, field = 2, FIELD64
    output_length = arity = 1

    def __init__(self, most: int) -> None:
        self.range = Range(most)
        self.encoded_length = self.calls = self.checks = self.range.bits

    def encode(self, measurement: int) -> list[int]:
        return self.range.encode(measurement)

    def truncate(self, encoded: list[int]) -> list[int]:
        return [self.range.decode(encoded) % self.field.modulus]

    def gadget(self, inputs: list[int]) -> int:
        """PolyEval of x**2 - x."""
        return inputs[0] * (inputs[0] - 1)

    def gadget_inputs(self, encoded: list[int], joint: list[int], one: int) -> list[list[int]]:
        return [[bit] for bit in encoded]

    def outputs(self, encoded: list[int], results: list[int], one: int) -> list[int]:
        return results


class _Chunked(Circuit):
    """Checks many bits, `chunk_length` to a call. A call adds up r**j * bit * (bit - 1) for its
    own joint random r, so the calls add up to zero only by chance unless each bit is 0 or 1.
    """

    field = FIELD128

    def __init__(self, output_length: int, encoded_length: int, chunk_length: int) -> None:
        self.output_length = output_length
        self.encoded_length = encoded_length
        self.chunk_length = chunk_length
        self.arity = 2 * chunk_length
        self.calls = self.joint_length = -(-encoded_length // chunk_length)

    def gadget_inputs(self, encoded: list[int], joint: list[int], one: int) -> list[list[int]]:
        modulus, chunk = self.field.modulus, self.chunk_length
        padded = encoded + [0] * (self.calls * chunk - len(encoded))
        rows = []
        for call, random in enumerate(joint):
            row: list[int] = []
            power = 1
            for bit in padded[call * chunk : (call + 1) * chunk]:
                power = power * random % modulus
                row += (power * bit, bit - one)
            rows.append(row)
        return rows

    def _check_length(self, measurement: Sequence[int]) -> None:
        if len(measurement) != self.output_length:
            raise ValueError(f"a measurement must have {self.output_length} entries")


class SumVec(_Chunked):
    """`length` integers, each from 0 to `most`."""

    algorithm = 3

    def __init__(self, length: int, most: int, chunk_length: int) -> None:
        self.range = Range(most)
        super().__init__(length, length * self.range.bits, chunk_length)

    def encode(self, measurement: Sequence[int]) -> list[int]:
        self._check_length(measurement)
        return [bit for number in measurement for bit in self.range.encode(number)]

    def truncate(self, encoded: list[int]) -> list[int]:
        bits, modulus = self.range.bits, self.field.modulus
        starts = range(0, len(encoded), bits)
        return [self.range.decode(encoded[at : at + bits]) % modulus for at in starts]

    def outputs(self, encoded: list[int], results: list[int], one: int) -> list[int]:
        return [sum(results)]


class Histogram(_Chunked):
    """One of `length` buckets."""

    algorithm, checks = 4, 2

    def __init__(self, length: int, chunk_length: int) -> None:
        super().__init__(length, length, chunk_length)

    def encode(self, measurement: int) -> list[int]:
        if not 0 <= measurement < self.output_length:
            raise ValueError(f"a measurement must be a bucket under {self.output_length}")
        return [int(bucket == measurement) for bucket in range(self.output_length)]

    def outputs(self, encoded: list[int], results: list[int], one: int) -> list[int]:
        return [sum(results), sum(encoded) - one]


class MultihotCountVec(_Chunked):
    """`length` bits of which at most `max_weight` are set. Their number is encoded after them."""

    algorithm, checks = 5, 2

    def __init__(self, length: int, max_weight: int, chunk_length: int) -> None:
        self.weight = Range(max_weight)
        super().__init__(length, length + self.weight.bits, chunk_length)

    def encode(self, measurement: Sequence[int]) -> list[int]:
        self._check_length(measurement)
        bits = [int(bool(bit)) for bit in measurement]
        return bits + self.weight.encode(sum(bits))

    def outputs(self, encoded: list[int], results: list[int], one: int) -> list[int]:
        bits, weight = encoded[: self.output_length], encoded[self.output_length :]
        return [sum(results), sum(bits) - self.weight.decode(weight)]

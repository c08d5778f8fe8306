"""The two prime fields. An element is a plain int, reduced where it is encoded or compared."""

from __future__ import annotations

import struct
from itertools import repeat

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable
    from typing import Literal


class PrimeField:
    """The integers modulo `cofactor * 2**two_adicity + 1`, each encoded in `size` bytes."""

    def __init__(self, cofactor: int, two_adicity: int, size: int) -> None:
        self.modulus: int = (cofactor << two_adicity) + 1
        self.size = size

    def roots(self, count: int) -> list[int]:
        """Return the powers of the principal root of unity of order `count`, a power of two."""
        root = pow(7, (self.modulus - 1) // count, self.modulus)
        return [pow(root, power, self.modulus) for power in range(count)]

    def inverse(self, element: int) -> int:
        """Return the multiplicative inverse of a non-zero element."""
        return pow(element, -1, self.modulus)

    def encode(self, vector: Iterable[int]) -> bytes:
        """Return the elements as little-endian bytes, reduced to the field."""
        modulus, size = self.modulus, self.size
        return b"".join([(element % modulus).to_bytes(size, "little") for element in vector])

    def integers(self, encoded: bytes) -> list[int]:
        """Read each `size` bytes as an integer, which may be too large for the field."""
        pieces = struct.unpack(f"{self.size}s" * (len(encoded) // self.size), encoded)
        little: Iterable[Literal["little"]] = repeat("little")
        return list(map(int.from_bytes, pieces, little))

    def decode(self, encoded: bytes, length: int) -> list[int]:
        """Read exactly `length` elements. Raises ValueError if `encoded` is anything else."""
        if len(encoded) != length * self.size:
            raise ValueError(f"{len(encoded)} bytes are not {length} field elements")
        vector = self.integers(encoded)
        if max(vector) >= self.modulus:
            raise ValueError("an element is outside the field")
        return vector


FIELD64 = PrimeField(4294967295, 32, 8)
FIELD128 = PrimeField(4611686018427387897, 66, 16)

"""The mechanism of secure mode: a device's symbols become a vector, which is sent in two shares.

Either share alone is random whatever the vector. The servers reveal only sums of vectors, to which
each adds discrete Gaussian noise of scale `sigma`. So the loss follows from sigma and from how far
apart the vectors of two devices can be, which the alphabet fixes and no lock can understate.
"""

from __future__ import annotations

from functools import cached_property

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.alphabet import Alphabet
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields
    from hubbub.core.secure.prio3.circuits import Circuit

# Noise stays far inside the smaller field, and inside a tally's 64 bits.
MIN_SIGMA, MAX_SIGMA = 0.1, 1e10
MAX_CHUNK_LENGTH = 1024


class Encoding:
    """How the symbols of one kind of alphabet become the vector that a device adds."""

    length: int
    largest_entry = 1
    squared_sensitivity: int  # the largest squared L2 distance between two such vectors

    def summand(self, symbols: Sequence[int]) -> list[int]:
        """Return the vector that a device with these symbols adds to the sum."""
        raise NotImplementedError

    def measurement(self, symbols: Sequence[int]) -> object:
        """Return the same vector, as its circuit takes it."""
        return self.summand(symbols)

    def circuit(self, chunk_length: int) -> Circuit:
        """Return the circuit that checks this encoding. It is imported only here, since most runs
        of an app seal nothing.
        """
        raise NotImplementedError


class OneHot(Encoding):
    """A 1 for the device's symbol. Another symbol changes two entries."""

    def __init__(self, symbols: int) -> None:
        self.length = symbols
        self.squared_sensitivity = 2

    def summand(self, symbols: Sequence[int]) -> list[int]:
        return [int(symbol == symbols[0]) for symbol in range(self.length)]

    def measurement(self, symbols: Sequence[int]) -> object:
        return symbols[0]

    def circuit(self, chunk_length: int) -> Circuit:
        from hubbub.core.secure.prio3 import circuits

        return circuits.Histogram(self.length, chunk_length)


class ManyHot(Encoding):
    """A 1 for each of the first `length` symbols that the device holds, which are at most `most`.
    Two devices differ in no more than all that either holds, nor in more entries than there are.
    """

    def __init__(self, length: int, most: int) -> None:
        self.length = length
        self.most = most
        self.squared_sensitivity = min(2 * most, length)

    def summand(self, symbols: Sequence[int]) -> list[int]:
        held = set(symbols)
        return [int(symbol in held) for symbol in range(self.length)]

    def measurement(self, symbols: Sequence[int]) -> object:
        summand = self.summand(symbols)
        return summand if self.length > 1 else summand[0]

    def circuit(self, chunk_length: int) -> Circuit:
        from hubbub.core.secure.prio3 import circuits

        if self.length == 1:
            return circuits.Count()
        return circuits.MultihotCountVec(self.length, self.most, chunk_length)


class CheckInItems(ManyHot):
    """A 1 for each symbol that takes a rank at this check-in. The vector may be all zero.

    The sensitivity is that of a whole period, whose check-ins hold at most `most` ones in all. A
    hostile maker can put each check-in in a batch of its own. Two devices then differ in all the
    ones of both, even if they name the same items, since they may do so at different check-ins.
    """

    def __init__(self, length: int, most: int) -> None:
        super().__init__(length, most)
        self.squared_sensitivity = 2 * most


class Levels(Encoding):
    """The symbols themselves, each a level from 0 to `top`, and at most `distance` from others."""

    def __init__(self, length: int, top: int, distance: int) -> None:
        self.length = length
        self.top = self.largest_entry = top
        self.squared_sensitivity = min(distance**2, length * top**2)

    def summand(self, symbols: Sequence[int]) -> list[int]:
        return list(symbols)

    def measurement(self, symbols: Sequence[int]) -> object:
        return self.summand(symbols) if self.length > 1 else symbols[0]

    def circuit(self, chunk_length: int) -> Circuit:
        from hubbub.core.secure.prio3 import circuits

        if self.length == 1:
            return circuits.Sum(self.top)
        return circuits.SumVec(self.length, self.top, chunk_length)


class LevelOrNothing(Levels):
    """A level's distances from the bottom and from the top, or two zeros for no level. The sums
    then give both the mean and how many it is of. The lowest and highest levels are farthest apart.
    """

    def __init__(self, top: int) -> None:
        super().__init__(2, top, 2 * top)

    def summand(self, symbols: Sequence[int]) -> list[int]:
        level = symbols[0]
        return [level, self.top - level] if level <= self.top else [0, 0]


def encoding_of(alphabet: Alphabet) -> Encoding:
    """Choose how a metric with this alphabet is written as a vector that servers can add up."""
    named = alphabet.size - alphabet.blanks
    if alphabet.followed:
        return CheckInItems(alphabet.size, alphabet.members)
    if alphabet.ordered and alphabet.blanks:
        return LevelOrNothing(named - 1)
    if alphabet.ordered:
        return Levels(alphabet.members, named - 1, alphabet.diameter or alphabet.members * named)
    if alphabet.members == named and alphabet.blanks:
        return ManyHot(named, named)
    if alphabet.members == 1:
        return OneHot(alphabet.size)
    # A capped set holds its first blank exactly when it is below the cap.
    return ManyHot(named + 1, alphabet.members)


class Shared:
    """A report is Prio3's public share, then the input share of the maker's server."""

    trust = "secure"
    odds = (1, 1)  # of that report; the revealed sum costs `rho`

    def __init__(self, encoding: Encoding, sigma: float, chunk_length: int) -> None:
        self.encoding = encoding
        self.sigma = sigma
        self.chunk_length = chunk_length
        self.length = encoding.length
        self.largest_entry = encoding.largest_entry
        self.squared_sensitivity = encoding.squared_sensitivity
        self.rho = self.squared_sensitivity / (2 * sigma * sigma)
        self.summand = encoding.summand

    @classmethod
    def read(cls, fields: Fields, alphabet: Alphabet) -> Shared:
        """Read a lock's `mechanism` table, for a metric with this alphabet."""
        fields.allow_only(("name", "sigma", "chunk_length"))
        sigma = fields.number("sigma", MIN_SIGMA, MAX_SIGMA)
        chunk_length = fields.integer("chunk_length", 1, MAX_CHUNK_LENGTH)
        return cls(encoding_of(alphabet), sigma, chunk_length)

    @cached_property
    def circuit(self) -> Circuit:
        return self.encoding.circuit(self.chunk_length)

    @property
    def modulus(self) -> int:
        return self.circuit.field.modulus

    @cached_property
    def report_length(self) -> int:
        circuit = self.circuit
        elements = circuit.encoded_length + circuit.proof_length
        return self.public_length + elements * circuit.field.size + circuit.blind_size

    @property
    def public_length(self) -> int:
        return 2 * self.circuit.blind_size

    def report(self, held: Sequence[int], below: Below) -> bytes:
        raise TypeError("a shared report can't be made alone; seal the whole upload")

    def accepts(self, report: bytes) -> bool:
        """Tell whether a report is well formed. It is known to be valid only once both servers have
        checked its proof.
        """
        return len(report) == self.report_length

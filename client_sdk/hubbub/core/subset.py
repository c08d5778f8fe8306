"""The subset mechanism, which randomizes sets, choices, flags and most numbers."""

from __future__ import annotations

from math import comb

from hubbub.core.draw import distinct, weighted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class Subset:
    """Turns `members` held symbols, out of `symbols`, into a random subset of `size` symbols.

    A subset that shares at least `threshold` symbols with the held ones has weight `odds`, and
    any other has weight 1. The number of subsets of each kind depends on how many symbols are
    held and not on which, so the total weight is the same for every input. The chances of one
    subset under two inputs therefore differ by a factor of at most `odds`: the privacy loss is
    ln(odds).

    A report is the subset's symbols in rising order, each in `width` bytes, big-endian. Where
    that would be longer than one bit per symbol it is a bitmap, symbol i being bit i % 8 of byte
    i // 8. Either way a subset has one encoding, and every report the same length.
    """

    trust = "local"

    def __init__(
        self, symbols: int, members: int, size: int, threshold: int, odds: tuple[int, int]
    ) -> None:
        fewest_shared = max(0, size + members - symbols)
        if not fewest_shared < threshold <= min(members, size):
            raise ValueError("every subset would have the same weight, so reports would be noise")
        if not odds[0] > odds[1] > 0:
            raise ValueError("the odds must be above 1")
        self.symbols = symbols
        self.members = members
        self.size = size
        self.threshold = threshold
        self.odds = odds
        self.width = max(1, ((symbols - 1).bit_length() + 7) // 8)
        self.bitmap = (symbols + 7) // 8 < size * self.width
        self.report_length = (symbols + 7) // 8 if self.bitmap else size * self.width
        self._fewest_shared = fewest_shared
        self._overlaps: tuple[list[int], int] | None = None

    @classmethod
    def read(cls, fields: Fields, symbols: int, members: int = 1) -> Subset:
        """Read a lock's `mechanism` table. The metric fixes `symbols` and `members`."""
        fields.allow_only(("name", "size", "threshold", "odds"))
        fields.one_of("name", ("subset",))
        size = fields.integer("size", 1, symbols - 1)
        threshold = fields.integer(
            "threshold", max(0, size + members - symbols) + 1, min(members, size)
        )
        return cls(symbols, members, size, threshold, fields.odds("odds"))

    def _overlap_weights(self) -> tuple[list[int], int]:
        """The total weight of the subsets with each possible overlap, from the smallest up."""
        others = self.symbols - self.members
        ways = comb(self.members, self._fewest_shared) * comb(
            others, self.size - self._fewest_shared
        )
        weights = []
        for shared in range(self._fewest_shared, min(self.members, self.size) + 1):
            weights.append(ways * self.odds[0 if shared >= self.threshold else 1])
            ways *= (self.members - shared) * (self.size - shared)
            ways //= (shared + 1) * (others - self.size + shared + 1)
        return weights, sum(weights)

    def draw(self, held: Sequence[int], below: Below) -> list[int]:
        """Return a sorted subset. `held` is exactly `members` distinct symbols, in rising order."""
        if self._overlaps is None:
            self._overlaps = self._overlap_weights()
        shared = self._fewest_shared + weighted(*self._overlaps, below)
        subset = [held[at] for at in distinct(shared, self.members, below)]
        # The others are drawn by their rank among the symbols that are not held.
        passed = 0
        for rank in sorted(distinct(self.size - shared, self.symbols - self.members, below)):
            while passed < self.members and held[passed] <= rank + passed:
                passed += 1
            subset.append(rank + passed)
        subset.sort()
        return subset

    def report(self, held: Sequence[int], below: Below) -> bytes:
        """Draw a subset for the symbols in `held`, and return it as the bytes of a report."""
        subset = self.draw(held, below)
        if self.bitmap:
            return sum(1 << symbol for symbol in subset).to_bytes(self.report_length, "little")
        return b"".join([symbol.to_bytes(self.width, "big") for symbol in subset])

    def accepts(self, report: bytes) -> bool:
        """Tell whether an honest device could have made this report."""
        if len(report) != self.report_length:
            return False
        if self.bitmap:
            bits = int.from_bytes(report, "little")
            return bin(bits).count("1") == self.size and bits.bit_length() <= self.symbols
        if self.size == 1:
            return int.from_bytes(report, "big") < self.symbols
        last = -1
        for at in range(0, self.report_length, self.width):
            symbol = int.from_bytes(report[at : at + self.width], "big")
            if symbol <= last:
                return False
            last = symbol
        return last < self.symbols

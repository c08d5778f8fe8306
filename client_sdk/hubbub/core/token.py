"""The token mechanism, which randomizes a followed metric in local mode."""

from __future__ import annotations

from hubbub.core.following import CHECK_INS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.alphabet import Alphabet
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields


class Token:
    """All of a period's check-ins together name at most one of D `symbols`. That is the token.

    It is randomized response over the pairs (check-in, symbol), drawn before the device knows what
    it will record. With m `ranks`, K check-ins and `odds` R, the device draws one secret ticket:

        ticket                          weight of each    the device says
        rank j, for j from 1 to m       R - 1             the symbol that takes rank j, when it does
        (k, symbol), for each pair      1                 that symbol at check-in k, if it makes k
        silence                         m                 nothing

    The weights add up to Z = mR + KD, whatever the device records. Which check-ins it makes does
    not depend on that either. So compare two devices that make the same ones:

    - "This symbol at check-in k" has weight 1 from its own ticket. A symbol takes at most one rank,
      so the rank tickets add at most R - 1. Its weight is from 1 to R.
    - "Nothing throughout" has weight m from silence, u from the pairs of the check-ins that were
      not made, and R - 1 from each rank that stayed empty. Its weight is from m + u to mR + u.

    No outcome is more than R times as likely for one device as for the other, so the whole period
    loses ln R. A second token, or a second ticket, would break that.

    A report is the symbol, or D for nothing, big-endian in the fewest bytes that hold D.
    """

    trust = "local"

    def __init__(self, symbols: int, ranks: int, odds: tuple[int, int]) -> None:
        if not odds[0] > odds[1] > 0:
            raise ValueError("the odds must be above 1")
        self.symbols = symbols
        self.ranks = ranks
        self.odds = odds
        self.report_length = (symbols.bit_length() + 7) // 8
        # The weights above, times the denominator of R so that they are whole.
        self.rank_weight, self.pair_weight = odds[0] - odds[1], odds[1]
        self.total_weight = ranks * odds[0] + CHECK_INS * symbols * odds[1]

    @classmethod
    def read(cls, fields: Fields, alphabet: Alphabet) -> Token:
        """Return the mechanism in a lock's `mechanism` table, over a followed metric's symbols."""
        fields.allow_only(("name", "odds"))
        return cls(alphabet.size, alphabet.members, fields.odds("odds"))

    def draw_ticket(self, below: Below) -> int:
        """Draw a period's ticket. The ranks are numbered first, from 0, then the pairs by check-in
        and symbol. The last number is silence.
        """
        point = below(self.total_weight)
        if point < self.ranks * self.rank_weight:
            return point // self.rank_weight
        pair = (point - self.ranks * self.rank_weight) // self.pair_weight
        return self.ranks + min(pair, CHECK_INS * self.symbols)

    def tell(self, ticket: int, number: int, seen: int, ranked: Sequence[int]) -> bytes:
        """Return the report of check-in `number`, at which the symbols in `ranked` take the ranks
        that follow the first `seen`.
        """
        said = self.symbols
        if ticket < self.ranks:
            if seen <= ticket < seen + len(ranked):
                said = ranked[ticket - seen]
        elif (ticket - self.ranks) // self.symbols == number - 1:
            said = (ticket - self.ranks) % self.symbols
        return said.to_bytes(self.report_length, "big")

    def report(self, held: Sequence[int], below: Below) -> bytes:
        """Return the report of a device that makes only the first check-in, with a fresh ticket."""
        return self.tell(self.draw_ticket(below), 1, 0, held)

    def accepts(self, report: bytes) -> bool:
        """Return whether an honest device could have made this report."""
        return len(report) == self.report_length and int.from_bytes(report, "big") <= self.symbols

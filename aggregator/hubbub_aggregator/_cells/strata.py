"""A stratum: what the uploads of one cell have in common, besides their plan, period and segments.

Arrays and keys hold a stratum as its code. From the lowest bit:

    4 bits   a bit for each of the periods that are due, or in a census of devices, the age
    1 bit    whether the device is new
    6 bits   unused

A further field takes unused bits and must encode its default as 0, so that stored keys keep their
meaning.
"""

from typing import NamedTuple

from hubbub.core.marks import AGES
from hubbub.core.periods import PERIODS
from hubbub_aggregator._arrays import Codes

STRATUM_BITS = 11
_NEW_BIT = 1 << 4


class Stratum(NamedTuple):
    """A census tells its uploads apart by `due` or by `age`, and never by both."""

    new: bool = False  # whether this is the device's first upload ever
    due: frozenset[str] = frozenset()  # the periods whose metrics the reports were drawn from
    age: str | None = None  # one of AGES

    @property
    def code(self) -> int:
        """Return the number that stands for this stratum in arrays and keys."""
        due_bits = sum(1 << PERIODS.index(period) for period in self.due)
        return _NEW_BIT * self.new + (AGES.index(self.age) if self.age else due_bits)


def without_newness(strata: Codes) -> Codes:
    """Return the codes that these strata have once new and returning devices are merged."""
    return strata & ~_NEW_BIT

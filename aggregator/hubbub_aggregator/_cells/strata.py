"""A stratum: what the uploads of one cell have in common, besides their plan, period and segments.

Arrays and keys hold a stratum as its code. From the lowest bit:

    4 bits   a bit for each of the periods that are due, or in a census of devices, the age
    1 bit    whether the device is new
    3 bits   the number of the check-in, less one
    1 bit    whether a later check-in spans a change of release
    1 bit    whether the uploads are silent
    1 bit    unused

A further field takes unused bits and must encode its default as 0, so that stored keys keep their
meaning.
"""

from typing import NamedTuple

from hubbub.core.following import CHECK_INS
from hubbub.core.marks import AGES
from hubbub.core.periods import PERIODS
from hubbub_aggregator._arrays import Codes, Integers
from hubbub_analysis.arrays import Mask

STRATUM_BITS = 11
_NEW_BIT = 1 << 4
_CHECK_IN_UNIT = 1 << 5
_SPANNING_BIT = 1 << 8
_SILENT_BIT = 1 << 9


class Stratum(NamedTuple):
    """A census tells its uploads apart by `due` or by `age`, and never by both."""

    new: bool = False  # whether this is the device's first upload ever
    due: frozenset[str] = frozenset()  # the periods whose metrics the reports were drawn from
    age: str | None = None  # one of AGES
    check_in: int = 1
    spanning: bool = False  # set only for a later check-in; a first one has `Field.SPANNING`
    silent: bool = False  # set only in secure mode, where such an upload waits for no reveal

    @property
    def code(self) -> int:
        """Return the number that stands for this stratum in arrays and keys."""
        due_bits = sum(1 << PERIODS.index(period) for period in self.due)
        flags = _NEW_BIT * self.new + _SPANNING_BIT * self.spanning + _SILENT_BIT * self.silent
        low_bits = AGES.index(self.age) if self.age else due_bits
        return flags + _CHECK_IN_UNIT * (self.check_in - 1) + low_bits


class StratumColumns:
    """The fields of many strata, as arrays that are read from their codes."""

    def __init__(self, codes: Codes) -> None:
        self._codes = codes
        self.new: Mask = codes & _NEW_BIT > 0
        self.check_in: Integers = codes // _CHECK_IN_UNIT % CHECK_INS + 1
        self.spanning: Mask = codes & _SPANNING_BIT > 0
        self.silent: Mask = codes & _SILENT_BIT > 0

    def merged(self, keeps_newness: Mask) -> Codes:
        """Return codes that tell apart only the due periods, and newness where it is to be kept."""
        return self._codes % _NEW_BIT + _NEW_BIT * (self.new & keeps_newness)

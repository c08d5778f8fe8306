"""Where a metric's type meets the trust mode: the type makes symbols, and the mode hides them."""

from __future__ import annotations

from hubbub.core.value import Value


class Alphabet(Value):
    """A device holds exactly `members` of `size` symbols, which are numbered from 0.

    The last `blanks` symbols stand for nothing: no record, a false flag, or room left in a set.
    With `ordered`, the others are evenly spaced levels of a number. With a `diameter`, the members
    are the coordinates of a point, and two devices' points are at most that many levels apart.
    If it is `followed`, a device holds up to `members` symbols over all of a period's check-ins.
    """

    def __init__(
        self,
        size: int,
        members: int = 1,
        blanks: int = 0,
        ordered: bool = False,
        diameter: int = 0,
        followed: bool = False,
    ) -> None:
        self.size = size
        self.members = members
        self.blanks = blanks
        self.ordered = ordered
        self.diameter = diameter
        self.followed = followed

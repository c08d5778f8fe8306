"""The ways of turning a metric's symbols into a report. None knows the metric's type."""

from __future__ import annotations

from hubbub.core.laplace import Laplace
from hubbub.core.subset import Subset
from hubbub.core.token import Token

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any, Protocol

    from hubbub.core.alphabet import Alphabet
    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields

    class Mechanism(Protocol):
        """What the plan, the device and the collector need to know of a way of randomizing."""

        # "local" if the device adds the noise, "secure" if the servers do, or "unsent".
        trust: str
        odds: tuple[int, int]  # the largest ratio of a report's chances under two inputs

        @property
        def report_length(self) -> int: ...

        def report(self, held: Sequence[int], below: Below) -> bytes: ...

        def accepts(self, report: bytes) -> bool: ...


SHARED = "prio3"


class Unsent:
    """The mechanism of a metric that leaves a device only as a part of its joints."""

    trust = "unsent"
    odds = (1, 1)
    report_length = 0

    def report(self, held: Sequence[int], below: Below) -> bytes:
        return b""

    def accepts(self, report: bytes) -> bool:
        return False


def read_mechanism(metric: Fields, alphabet: Alphabet) -> Any:
    """Return the mechanism that a metric's table in a lock names, over the symbols that its type
    fixes.
    """
    fields = metric.child("mechanism")
    local = ["subset", "none", *(["laplace"] if alphabet.ordered else [])]
    local = ["token"] if alphabet.followed else local
    name = fields.one_of("name", (SHARED,) if alphabet.diameter else (*local, SHARED))
    if name == SHARED:
        from hubbub.core.secure.shared import Shared  # here, so that local mode never imports it

        return Shared.read(fields, alphabet)
    if name == "token":
        return Token.read(fields, alphabet)
    if name == "none":
        fields.allow_only(("name",))
        return Unsent()
    if name == "laplace":
        if alphabet.blanks:
            raise metric.error("default", "is missing, and Laplace jitter needs one. Add it.")
        return Laplace.read(fields, alphabet.size)
    if alphabet.ordered:
        # A mean's variance needs the covariance of levels, which tallies give only at size 1.
        fields.integer("size", 1, 1)
    return Subset.read(fields, alphabet.size, alphabet.members)

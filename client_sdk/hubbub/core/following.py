"""Following a set or a flag through its period: the check-ins, and the ranks of the items.

A device that answers a followed metric makes up to `CHECK_INS` check-ins in a week or a month. Each
covers the items that are new since the one before. The items are ranked in the order in which
check-ins cover them, and only the first `max_items` ranks count. If the set has more items than
that, the next rank goes to one more symbol, which stands for "more than the cap".
"""

from __future__ import annotations

from hubbub.core.alphabet import Alphabet
from hubbub.core.periods import DAY

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping, Sequence

    from hubbub.core.draw import Below
    from hubbub.core.fields import Fields

CHECK_INS = 8  # the last is the closing one, which is made after the period
FOLLOWED_PERIODS = ("week", "month")
CLOSING_TIME = 7 * DAY  # how long after a period its closing check-in may be made
USUAL_GAPS = (0, 60, 5 * 60, 15 * 60, DAY, 7 * DAY)  # the least seconds before check-ins 2 to 7
_LONGEST_GAP = 31 * DAY


class CheckIn:
    """What a device must know, beside its new items, to make the reports of one check-in.

    number   From 1 to `CHECK_INS`.
    metrics  The indexes of the metrics that the upload carries. They were drawn once for the
             period.
    tickets  The secret ticket of each followed metric among them, by its index. Secure mode has
             none.
    seen     How many distinct items of each followed metric the earlier check-ins covered.
    """

    def __init__(
        self,
        number: int,
        metrics: Sequence[int],
        tickets: Mapping[int, int],
        seen: Mapping[int, int],
    ) -> None:
        self.number = number
        self.metrics = metrics
        self.tickets = tickets
        self.seen = seen


def followed_alphabet(items: int, max_items: int) -> Alphabet:
    """Return the symbols of a followed metric: its items, then "more than the cap" if it has one.
    `members` is the number of ranks.
    """
    more = int(max_items < items)
    return Alphabet(items + more, max_items + more, followed=True)


def next_ranks(alphabet: Alphabet, new: Sequence[int], seen: int, below: Below) -> list[int]:
    """Return the symbols that take the ranks after the first `seen`, in the order of those ranks.

    `new` has the items that no earlier check-in covered, in rising order. They are ranked in a
    uniformly random order, by the first steps of a Fisher-Yates shuffle.
    """
    has_cap = alphabet.members < alphabet.size
    room = alphabet.members - has_cap - seen
    order = list(new)
    ranked = max(0, min(room, len(order)))
    for at in range(min(ranked, len(order) - 1)):
        other = at + below(len(order) - at)
        order[at], order[other] = order[other], order[at]
    passes_cap = has_cap and 0 <= room < len(order)
    return order[:ranked] + [alphabet.size - 1] * passes_cap


def read_gaps(lock: Fields, is_needed: bool) -> tuple[int, ...]:
    """Return a lock's `check_in_gaps`, which it has exactly if it follows a metric."""
    key = "check_in_gaps"
    if not is_needed:
        if key in lock:
            raise lock.error(key, "no metric is followed. Plan it anew.")
        return ()
    gaps = lock.table.get(key)
    is_list = isinstance(gaps, list) and len(gaps) == len(USUAL_GAPS)
    if not (is_list and all(type(gap) is int and 0 <= gap <= _LONGEST_GAP for gap in gaps or ())):
        raise lock.error(
            key,
            f"must be {len(USUAL_GAPS)} numbers of seconds, up to {_LONGEST_GAP}. Plan it anew.",
        )
    return tuple(gaps or ())

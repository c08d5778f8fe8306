"""Check-ins whose contents are known, so that a loss or a double count shows exactly."""

from datetime import UTC, datetime

import msgpack

from hubbub.core.following import CheckIn
from hubbub.core.marks import Marks
from hubbub.core.seal import hold_values, seal_held, segment_indexes

MARCH = int(datetime(2030, 3, 1, tzinfo=UTC).timestamp())
APRIL = int(datetime(2030, 4, 1, tzinfo=UTC).timestamp())
EVERY_PERIOD = ("day", "week", "month")


def first_marks(plan, new=False):
    """The marks of a device's first upload in a day, a week and a month."""
    return Marks(plan.metric_periods, (), EVERY_PERIOD, new, "0" if new else "2")


def check_in(plan, number, values, start, new=False, spanning=False, period="month", **segments):
    """A sealed check-in that carries every metric it can. In local mode, its tickets are those of
    the first rank, so each followed metric says the item in `values`, or nothing.
    """
    marks = first_marks(plan, new)
    if number > 1:
        marks = marks.of_check_in(period, number, spanning)
    carried = plan.draw_for(marks).indexes
    if not plan.secure:
        carried = [at for at, name in enumerate(plan.metrics) if name in values]
    held, drawn = hold_values(plan, values), CheckIn(number, carried, dict.fromkeys(carried, 0), {})
    return seal_held(plan, held, segment_indexes(plan, segments), start, marks, drawn)


def silent(plan, start, new=False, **segments):
    marks = first_marks(plan, new).silenced()
    return seal_held(plan, {}, segment_indexes(plan, segments), start, marks)


def changed(sealed, position, value):
    fields = msgpack.unpackb(sealed, strict_map_key=False)
    fields[position] = value
    return msgpack.packb(fields)

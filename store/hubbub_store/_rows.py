"""How a checked upload waits in the store: as a row of a width that its plan and marks fix.

Rows of one layout can be joined end to end and read back as a matrix, without parsing:

    2 bytes    the combination of segment values, big-endian
    m bytes    the code of its marks, big-endian: 2 bytes in format 2, and 4 in format 3
    16 bytes   secure mode only: its id
    e bytes    secure mode only: the partner's envelope
    k bytes    the indexes of its metrics, rising; then NO_METRIC, if it has fewer than k
    the rest   their reports in that order, then zeros up to the width

So an upload with little due takes little room, however large the plan's other metrics are. A
silent upload has no metrics at all. Only a later check-in can have fewer than k.
"""

import itertools
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.marks import Marks, plain_marks, possible_marks
from hubbub.core.seal import ID_LENGTH

COMBINATION_LENGTH = 2
HEAD_LENGTH = COMBINATION_LENGTH + 4  # enough of a row to tell its layout
NO_METRIC = 0xFF  # in place of an index; a plan has fewer metrics than this


class UnpackedRow(NamedTuple):
    combination: int
    marks: int
    id: bytes
    envelope: bytes
    reports: dict[int, bytes]


class RowLayout:
    """Where each field lies in the rows of uploads that may carry the same metrics.

    Those are the uploads for which the same periods were `due`, which all answer or are all silent,
    and which are all first check-ins or all later ones that `follows` one period. By default they
    are answers with everything due. The attributes `marks`, `upload_id`, `envelope` and `indexes`
    are slices of a row, and any may be empty.
    """

    def __init__(self, plan: Plan, like: Marks | None = None) -> None:
        like = like or plain_marks(plan)
        self.plan = plan
        self.due, self.follows = like.due, like.follows
        self.draw = draw = plan.draw_for(like)
        self.report_lengths = [metric.mechanism.report_length for metric in plan.metrics.values()]
        secure = plan.secure is not None
        self.marks = _after(slice(COMBINATION_LENGTH), plan.marks_length)
        self.upload_id = _after(self.marks, ID_LENGTH if secure else 0)
        self.envelope = _after(self.upload_id, plan.envelope_length(draw.indexes) if secure else 0)
        self.indexes = _after(self.envelope, draw.count)
        self.reports_at: int = self.indexes.stop
        lengths = sorted((self.report_lengths[index] for index in draw.indexes), reverse=True)
        self.width = self.reports_at + sum(lengths[: draw.count])
        self.prefixes = _prefixes(tuple(map(len, plan.segments.values())))
        self.combinations = list(self.prefixes)  # a combination's number is its position here

    def pack(
        self,
        segments: Sequence[int],
        reports: Mapping[int, bytes],
        marks: Marks | None = None,
        upload_id: bytes = b"",
        envelope: bytes = b"",
    ) -> bytes:
        """Return the row for an upload that has been checked against the plan."""
        row = self.prefixes[tuple(segments)] + self.packed(marks or plain_marks(self.plan))
        if _length(self.upload_id):
            row += upload_id + envelope
        row += bytes(reports.keys()).ljust(self.draw.count, bytes([NO_METRIC]))
        return (row + b"".join(reports.values())).ljust(self.width, b"\0")

    def packed(self, marks: Marks) -> bytes:
        """Return the bytes that stand for `marks` in a row. There are none if the plan has no
        marks.
        """
        return marks.code.to_bytes(self.plan.marks_length) if self.plan.has_marks else b""

    def unpack(self, row: bytes) -> UnpackedRow:
        """Split one row into its fields."""
        reports, at = {}, self.reports_at
        for index in row[self.indexes].rstrip(bytes([NO_METRIC])):
            reports[index] = row[at : (at := at + self.report_lengths[index])]
        code = int.from_bytes(marks) if (marks := row[self.marks]) else plain_marks(self.plan).code
        combination = int.from_bytes(row[:COMBINATION_LENGTH])
        return UnpackedRow(combination, code, row[self.upload_id], row[self.envelope], reports)


def layout_of(plan: Plan, rows: bytes) -> RowLayout:
    """Return the layout of `rows`, which must all have the same one.

    Raise ValueError if the first row has marks that the plan does not allow.
    """
    code = rows[COMBINATION_LENGTH : COMBINATION_LENGTH + plan.marks_length]
    layouts = layouts_by_marks(plan)
    layout = layouts.get(int.from_bytes(code) if plan.has_marks else next(iter(layouts)))
    if layout is None:
        raise ValueError("a row has marks that its plan does not allow")
    return layout


def is_later_check_in(plan: Plan, row: bytes) -> bool:
    """Say whether a row, or the first `HEAD_LENGTH` bytes of it, is that of a later check-in."""
    try:
        return layout_of(plan, row).follows is not None
    except ValueError:
        return False


@lru_cache(maxsize=1024)
def layouts_by_marks(plan: Plan) -> dict[int, RowLayout]:
    """Return the layout for each set of marks that a device can send, by the marks' code."""
    shared: dict[object, RowLayout] = {}
    layouts = {}
    for code, marks in possible_marks(plan).items():
        key = marks.due, marks.silent, marks.follows
        if key not in shared:
            shared[key] = RowLayout(plan, marks)
        layouts[code] = shared[key]
    return layouts


@lru_cache(maxsize=16)
def _prefixes(sizes: tuple[int, ...]) -> dict[tuple[int, ...], bytes]:
    """The start of a row, by the indexes of its segment values. The last varies fastest."""
    combinations = itertools.product(*map(range, sizes))
    return {each: number.to_bytes(COMBINATION_LENGTH) for number, each in enumerate(combinations)}


def _after(before: slice, length: int) -> slice:
    return slice(before.stop, before.stop + length)


def _length(part: slice) -> int:
    return int(part.stop - part.start)

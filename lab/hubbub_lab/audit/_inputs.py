"""The inputs that an audit tells apart, and the marks under which it seals them."""

from collections.abc import Iterator
from itertools import count
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.marks import Marks, possible_marks
from hubbub_analysis.kinds import kind_of

EXTREMES = (0, 1)  # the positions of the two inputs that differ most


class Input(NamedTuple):
    name: str
    values: dict[str, object]  # in the order of recording
    segments: dict[str, str]


def contrasting_inputs(plan: Plan) -> list[Input]:
    """Return sets of recorded values that differ as much as the plan allows.

    An input gives values to many metrics at once, so that one upload tests every metric in it.
    """
    recordable = [metric for metric in plan.metrics.values() if kind_of(metric).value_format]
    probes = {metric.name: kind_of(metric).probes(metric) for metric in recordable}
    names = list(probes)
    recorded = {
        "one extreme": {name: probes[name][0] for name in names},
        "the other extreme": {name: probes[name][1] for name in reversed(names)},
        "nothing recorded": {},
        "unlisted or outsize values": {name: probes[name][2] for name in names},
    }
    if len(names) > 1:
        recorded["half of the metrics"] = {name: probes[name][0] for name in names[1::2]}
    if joined := _joined_items(plan):
        recorded["the items that joints read"] = joined
    # Listed segments are sent in the clear. Unlisted ones must all look alike.
    return [
        Input(
            label,
            {name: value for name, value in values.items() if value is not None},
            {name: _unlisted(listed, "?" * at) for name, listed in plan.segments.items()},
        )
        for at, (label, values) in enumerate(recorded.items(), 1)
    ]


def every_marks(plan: Plan) -> Iterator[Marks]:
    """Yield marks without end. They cycle through the sets of due periods in the order of
    `plan.draws`, and each set takes in turn the marks of the uploads that answer for it.
    """
    possible = [each for each in possible_marks(plan).values() if not (each.silent or each.follows)]
    by_due = [[marks for marks in possible if marks.due == due] for due in plan.draws]
    return (each[turn % len(each)] for turn in count() for each in by_due)


def _joined_items(plan: Plan) -> dict[str, object]:
    parts = [part for metric in plan.metrics.values() for part in metric.parts if part.item]
    return {
        part.metric.name: [each.item for each in parts if each.metric is part.metric]
        for part in parts
    }


def _unlisted(listed: tuple[str, ...], text: str) -> str:
    while text in listed:
        text += "!"
    return text

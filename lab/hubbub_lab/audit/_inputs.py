"""The inputs that an audit tells apart."""

from typing import NamedTuple

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.metrics.choice import ChoiceMetric
from hubbub.core.metrics.flag import FlagMetric
from hubbub.core.metrics.histogram import HistogramMetric
from hubbub.core.metrics.number import NumberMetric
from hubbub.core.metrics.set import SetMetric

EXTREMES = (0, 1)  # the positions of the two inputs that differ most
_FAR = 1e18  # past any range or bucket
TEXTS = ("z" * 300, "a", "語é\x1b" * 100)


class Input(NamedTuple):
    name: str
    values: dict[str, object]  # in the order of recording
    segments: dict[str, str]


def contrasting_inputs(plan: Plan) -> list[Input]:
    """Each gives every metric a value at once, so every upload is a sample for all it carries."""
    probes = {name: _probes(metric) for name, metric in plan.metrics.items()}
    names = list(probes)
    recorded = {
        "one extreme": {name: probes[name][0] for name in names},
        "the other extreme": {name: probes[name][1] for name in reversed(names)},
        "nothing recorded": {},
        "unlisted or outsize values": {name: probes[name][2] for name in names},
    }
    if len(names) > 1:
        recorded["half of the metrics"] = {name: probes[name][0] for name in names[1::2]}
    # Listed segments are sent in the clear. Unlisted ones must all look alike.
    return [
        Input(
            label,
            {name: value for name, value in values.items() if value is not None},
            {name: _unlisted(listed, "?" * at) for name, listed in plan.segments.items()},
        )
        for at, (label, values) in enumerate(recorded.items(), 1)
    ]


def _probes(metric: Metric) -> tuple[object, object, object]:
    """Two values with nothing in common, and an odd one. None is nothing recorded."""
    if isinstance(metric, SetMetric):
        items, cap = metric.items, metric.max_items
        # Where a second full set would overlap the first, the empty set's dummies don't.
        other = items[:cap] if 2 * cap <= len(items) else ()
        return items[-cap:], other, _if_taken(metric, [_unlisted(items)]) or items
    if isinstance(metric, ChoiceMetric):
        first = metric.items[0] if len(metric.items) > 1 else None
        return metric.items[-1], first, _if_taken(metric, _unlisted(metric.items))
    if isinstance(metric, FlagMetric):
        return True, False, _if_taken(metric, "unlisted")
    if isinstance(metric, NumberMetric):
        return metric.max, metric.min, _FAR
    if isinstance(metric, HistogramMetric):
        return metric.buckets[-1] + 1, metric.buckets[0], -_FAR
    return TEXTS


def _unlisted(listed: tuple[str, ...], text: str = "unlisted") -> str:
    while text in listed:
        text += "!"
    return text


def _if_taken(metric: Metric, value: object) -> object:
    """A sound metric refuses a value that it does not list, and then nothing is recorded."""
    try:
        metric.hold(value)
    except ValueError:
        return None
    return value

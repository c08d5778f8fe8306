"""What sort of value a metric takes, found by offering it one of each."""

from contextlib import suppress
from enum import Enum, auto

from hubbub.core.metrics.base import Metric


class Takes(Enum):
    ITEM = auto()
    NUMBER = auto()
    BOOLEAN = auto()
    TEXT = auto()
    NUMBERS = auto()


def takes(metric: Metric) -> Takes | None:
    """None for a metric that is worked out from others, and never recorded."""
    offers = {
        Takes.ITEM: next(iter(getattr(metric, "items", ())), None),
        Takes.NUMBER: 0.5,
        Takes.BOOLEAN: True,
        Takes.TEXT: "text",
        Takes.NUMBERS: [0.0] * getattr(metric, "length", 0),
    }
    for sort, value in offers.items():
        with suppress(ValueError):
            if value is not None and metric.hold(value) is not None:
                return sort
    return None

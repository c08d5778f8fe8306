"""The device's side of each type of metric, one to a file.

A type's file is imported only when it is first looked up, so an app pays only for the types in its
plan. The imports are written out, so that bundlers such as PyInstaller find them.
"""

from __future__ import annotations

from collections import UserDict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import MutableMapping
    from typing import Any

    from hubbub.core.metrics.base import Metric


def _import_type(name: str) -> type[Metric]:
    found: type[Metric]
    if name == "set":
        from hubbub.core.metrics.set import SetMetric as found
    elif name == "choice":
        from hubbub.core.metrics.choice import ChoiceMetric as found
    elif name == "flag":
        from hubbub.core.metrics.flag import FlagMetric as found
    elif name == "number":
        from hubbub.core.metrics.number import NumberMetric as found
    elif name == "histogram":
        from hubbub.core.metrics.histogram import HistogramMetric as found
    elif name == "text":
        from hubbub.core.metrics.text import TextMetric as found
    elif name == "joint":
        from hubbub.core.metrics.joint import JointMetric as found
    elif name == "vector":
        from hubbub.core.metrics.vector import VectorMetric as found
    else:
        raise KeyError(name)
    return found


class _MetricTypes(UserDict[str, "Any"]):
    """Each type's class by its name in a lock. None is stored until it is imported."""

    def __getitem__(self, name: str) -> Any:
        if self.data[name] is None:
            self.data[name] = _import_type(name)
        return self.data[name]


METRIC_TYPES: MutableMapping[str, type[Metric]] = _MetricTypes(
    dict.fromkeys(("set", "choice", "flag", "number", "histogram", "text", "joint", "vector"))
)

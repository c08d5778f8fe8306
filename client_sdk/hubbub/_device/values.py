"""The raw values on a device: those of its open periods, and its sticky settings."""

from __future__ import annotations

from hubbub.core.periods import period_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection
    from typing import Any

    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan


class Values:
    """`periods` maps a period's key to what was `carried` into it and what was `recorded` in it.

    A value may have been recorded under another plan than the one that it is sealed under, so it
    passes through `Metric.adopt` whenever it is read.
    """

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        self.periods: dict[str, Any] = stored["periods"] if stored else {}
        self.sticky: dict[str, Any] = stored["sticky"] if stored else {}

    def stored(self) -> dict[str, object]:
        return {"periods": self.periods, "sticky": self.sticky}

    def begin(self, key: str, plan: Plan) -> None:
        """Carry the settings into a period, unless that is done. Call it before they change."""
        if key not in self.periods:
            carried = {
                name: setting["held"]
                for name, setting in self.sticky.items()
                if _is_setting(plan, name, setting)
            }
            self.periods[key] = {"carried": carried, "recorded": {}}

    def add(self, key: str, plan: Plan, source: Metric, held: Any) -> None:
        """Add a value of the metric `source` to a period, as far as the period's plan allows."""
        metric = plan.metrics.get(source.name)
        if metric is not None and metric.meaning() == source.meaning():
            recorded = self.periods[key]["recorded"]
            merged = _merged(metric, recorded.get(metric.name), held)
            if merged is not None:
                recorded[metric.name] = merged

    def remember(self, plan: Plan, metric: Metric, held: Any, moment: int) -> None:
        """A setting combines within a period, and replaces that of any other."""
        start = period_start(plan.period, moment)
        old = self.sticky.get(metric.name)
        if old and old["start"] == start and _is_setting(plan, metric.name, old):
            held = _merged(metric, old["held"], held)
        self.sticky[metric.name] = {"start": start, "meaning": metric.meaning(), "held": held}

    def held(self, key: str, plan: Plan) -> dict[str, Any]:
        """A period's values, each fit for its metric's mechanism."""
        self.begin(key, plan)
        stored = {**self.periods[key]["carried"], **self.periods[key]["recorded"]}
        adopted = {name: plan.metrics[name].adopt(value) for name, value in stored.items()}
        return {name: held for name, held in adopted.items() if held is not None}

    def keep_only(self, keys: Collection[str], plan: Plan) -> None:
        """Forget other periods, and the settings that `plan` no longer asks for."""
        self.periods = {key: self.periods[key] for key in keys if key in self.periods}
        self.sticky = {
            name: setting
            for name, setting in self.sticky.items()
            if _is_setting(plan, name, setting)
        }


def _is_setting(plan: Plan, name: str, setting: dict[str, Any]) -> bool:
    metric = plan.metrics.get(name)
    return metric is not None and metric.sticky and metric.meaning() == setting["meaning"]


def _merged(metric: Metric, earlier: Any, later: Any) -> Any:
    earlier, later = metric.adopt(earlier), metric.adopt(later)
    if earlier is None or later is None:
        return later if earlier is None else earlier
    return metric.merge(earlier, later)

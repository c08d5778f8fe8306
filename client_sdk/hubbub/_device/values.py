"""The raw values on a device: those of its open periods, carried records, and sticky settings."""

from __future__ import annotations

from hubbub.core.periods import period_start

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

    from hubbub._device.state import Period, State
    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan


class Values:
    """`periods` maps a period's key to the settings `carried` into it and what was `recorded` in
    it. `carry` maps a key of the state's to the `records` that wait for a later upload, and to the
    `terms` that they were made under.

    A value may have been recorded under another plan than the one that it is sealed under, so it
    passes through `Metric.adopt` whenever it is read.
    """

    def __init__(self, stored: dict[str, Any] | None = None) -> None:
        stored = stored or {}
        self.periods: dict[str, Any] = stored.get("periods", {})
        self.sticky: dict[str, Any] = stored.get("sticky", {})
        self.carry: dict[str, Any] = stored.get("carry", {})

    def __bool__(self) -> bool:
        return bool(self.periods or self.sticky or self.carry)

    def stored(self) -> dict[str, object]:
        stored = {"format": 1, "periods": self.periods, "sticky": self.sticky}
        return {**stored, "format": 2, "carry": self.carry} if self.carry else stored

    def add(
        self,
        state: State,
        plans: dict[Period, Plan],
        running: Plan,
        hour: int,
        recorded: dict[Metric, Any],
    ) -> None:
        """Each record goes to the open period of its hour if it is due there. If not, a plan that
        sends early carries it, and any other drops it.
        """
        for period, plan in plans.items():
            if period.start <= hour:
                self._begin(period.key, plan)
        current = state.period_at(hour)
        due = _due(current, plans[current]) if current in plans else {}
        for source, held in recorded.items():
            metric = due.get(source.name)
            if current and metric and metric.meaning() == source.meaning():
                _merge_into(self.periods[current.key]["recorded"], metric, held)
            elif running.send == "early" and not source.sticky:
                self._carry(state.carry_key(source.period, hour), running, source, held)
            if source.sticky:
                self._remember(running, source, held, hour)

    def held(self, period: Period, plan: Plan) -> dict[str, Any]:
        """What a period's upload covers, each value fit for its metric's mechanism."""
        self._begin(period.key, plan)
        own, due = self.periods[period.key], _due(period, plan)
        held = self.carried(period.takes.values(), plan)
        for name, value in {**own["carried"], **own["recorded"]}.items():
            _merge_into(held, plan.metrics[name], value)
        return {name: value for name, value in held.items() if name in due}

    def carried(self, keys: Iterable[str], plan: Plan) -> dict[str, Any]:
        """The carried records that `plan` may seal."""
        held: dict[str, Any] = {}
        for key in keys:
            for name, record in self._sealable(key, plan).items():
                _merge_into(held, plan.metrics[name], record["held"])
        return held

    def settings(self, plan: Plan) -> dict[str, Any]:
        held: dict[str, Any] = {}
        for name, each in _settings(self.sticky, plan).items():
            _merge_into(held, plan.metrics[name], each["held"])
        return held

    def keep_only(self, keys: Collection[str], plan: Plan) -> None:
        """Forget what is under other keys, and the settings that `plan` no longer asks for."""
        self.periods = {key: each for key, each in self.periods.items() if key in keys}
        self.carry = {key: each for key, each in self.carry.items() if key in keys}
        self.sticky = _settings(self.sticky, plan)

    def _begin(self, key: str, plan: Plan) -> None:
        """Carry the settings into a period, unless that is done. Call it before they change."""
        if key not in self.periods:
            self.periods[key] = {"carried": self.settings(plan), "recorded": {}}

    def _remember(self, plan: Plan, metric: Metric, held: Any, moment: int) -> None:
        """A setting combines within a period, and replaces that of any other."""
        start = period_start(metric.period, moment)
        old = _settings(self.sticky, plan).get(metric.name)
        if old and old["start"] == start:
            held = _merged(metric, old["held"], held)
        self.sticky[metric.name] = {"start": start, "meaning": metric.meaning(), "held": held}

    def _carry(self, key: str | None, plan: Plan, metric: Metric, held: Any) -> None:
        from hubbub.core.terms import Terms

        if key is not None:
            records = self._sealable(key, plan)
            held = _merged(metric, records.get(metric.name, {}).get("held"), held)
            records[metric.name] = {"meaning": metric.meaning(), "held": held}
            self.carry[key] = {"terms": Terms.of(plan).stored(), "records": records}

    def _sealable(self, key: str, plan: Plan) -> dict[str, Any]:
        if key not in self.carry:
            return {}
        from hubbub.core.terms import Terms

        kept = Terms.of(plan).may_seal(Terms(**self.carry[key]["terms"]))
        return _alike(self.carry[key]["records"], plan) if kept else {}


def _due(period: Period, plan: Plan) -> dict[str, Metric]:
    if not period.early:
        return plan.metrics
    return {metric.name: metric for metric in plan.due_metrics(period.read_marks(plan).due)}


def _alike(records: dict[str, Any], plan: Plan) -> dict[str, Any]:
    """Those for which `plan` has a metric of the same meaning."""
    return {
        name: record
        for name, record in records.items()
        if name in plan.metrics and plan.metrics[name].meaning() == record["meaning"]
    }


def _settings(sticky: dict[str, Any], plan: Plan) -> dict[str, Any]:
    return {name: each for name, each in _alike(sticky, plan).items() if plan.metrics[name].sticky}


def _merge_into(held: dict[str, Any], metric: Metric, later: Any) -> None:
    merged = _merged(metric, held.get(metric.name), later)
    if merged is not None:
        held[metric.name] = merged


def _merged(metric: Metric, earlier: Any, later: Any) -> Any:
    both = [metric.adopt(stored) for stored in (earlier, later) if stored is not None]
    fit = [held for held in both if held is not None]
    return metric.merge(*fit) if len(fit) == 2 else next(iter(fit), None)

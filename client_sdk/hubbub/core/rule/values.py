"""The raw values on a device: records that wait for an upload, and sticky settings."""

from __future__ import annotations

from hubbub.core.periods import DAY, LONGEST_CARRY, months_between, period_start
from hubbub.core.protection import Protection

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection, Iterable
    from typing import Any

    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan
    from hubbub.core.rule.followed import FollowedPeriod
    from hubbub.core.rule.state import OpenPeriod, State

# A value that an upload could not carry waits this long for another version of the app that can.
KEPT_UNUSED = 62 * DAY
SETTINGS = "settings"  # the key of each sticky metric's present value


class HeldValue:
    """What one or more records of a metric add up to, with all that is needed to send it later.

    key           Where it waits: the key of an open period or of a backlog, or `SETTINGS`.
    name, meaning The metric. A plan takes the entry only for a metric with the same two.
    protection    What the records were made under. They are never sent under anything worse.
    start         The start of the month in which they were made. For a setting, it is the start
                  of the metric's period.
    held          The value. None stands for a setting that had no value yet.
    carried_in    The kind of backlog in which it waits if its upload can't carry it. It is None if
                  the plan that recorded it carries nothing from one period to the next.
    unused_since  The start of the first period whose upload could not carry it, if there was one.
    """

    def __init__(
        self,
        key: str,
        name: str,
        meaning: dict[str, object],
        protection: Protection,
        start: int,
        held: Any,
        carried_in: str | None = None,
        unused_since: int | None = None,
    ) -> None:
        self.key = key
        self.name = name
        self.meaning = meaning
        self.protection = protection
        self.start = start
        self.held = held
        self.carried_in = carried_in
        self.unused_since = unused_since

    def changed(self, **changes: Any) -> HeldValue:
        """Return a copy with these attributes replaced."""
        return HeldValue(**{**vars(self), **changes})

    def metric_in(self, plan: Plan) -> Metric | None:
        """Return the metric of `plan` that may send this entry, if there is one."""
        metric = plan.metrics.get(self.name)
        if metric and metric.meaning() == self.meaning and self.protection.allows(plan.protection):
            return metric
        return None

    def passed_over(self, start: int) -> HeldValue | None:
        """Return the entry as it stays after the upload for the period at `start` left it behind,
        or None if it has waited long enough.
        """
        since = start if self.unused_since is None else self.unused_since
        return self.changed(unused_since=since) if abs(start - since) <= KEPT_UNUSED else None


class Values:
    """`records` and `settings` are in the order in which they were last changed.

    Several versions of an app may share these. So an entry stays as it was recorded until an upload
    uses it, and a plan never erases what it merely doesn't know.

    `settings` has each sticky metric's present value. If that changes after an open period has
    ended, the value that the period ended with is kept too, under the period's key.
    """

    def __init__(
        self, records: Iterable[HeldValue] = (), settings: Iterable[HeldValue] = ()
    ) -> None:
        self.records = list(records)
        self.settings = list(settings)

    def __bool__(self) -> bool:
        return bool(self.records or self.settings)

    def add(self, state: State, plan: Plan, metric: Metric, held: Any, moment: float) -> None:
        """Keep a value that was recorded at `moment` under `plan`.

        It goes to the open period of that moment, as far as that period's upload can carry it. The
        rest waits in a backlog if `plan` sends early, and is otherwise dropped.
        """
        start = period_start(metric.period if metric.sticky else "month", moment)
        entry = HeldValue(SETTINGS, metric.name, metric.meaning(), plan.protection, start, held)
        if metric.sticky:
            return self._set(state, metric, entry, moment)
        entry.carried_in = metric.period if plan.send == "early" else None
        # A followed record is carried into a later period only as a part of a joint.
        is_taken = self._follow(state, entry, moment)
        if (is_taken or metric.followed) and not plan.joints_of(metric):
            if is_taken:
                return None
            entry.carried_in = None
        period = state.period_at(moment)
        if period and _is_left_out(entry, period):
            return None
        if period and (target := _due_metric(entry, period)):
            if (taken := target.adopt(held)) is not None:
                self._merge(target, entry.changed(key=period.key, held=taken))
            entry.held = target.remainder(held)
        if entry.held is not None and entry.carried_in:
            entry.key = state.backlog_key(entry.carried_in, moment)
            self._merge(metric, entry)

    def covered_by(self, period: OpenPeriod) -> dict[str, Any]:
        """Return what an open period's upload covers, by the metric's name, but for followed
        metrics.

        A joint of a followed metric reads the records since the last upload, as any joint does, and
        not the items of the first check-in. So its value is worked out here.
        """
        held: dict[str, Any] = {}
        carried = [entry for entry in self.records if entry.key in period.takes.values()]
        own = [entry for entry in self.records if entry.key == period.key]
        for entry in (*carried, *own):
            if metric := _covering_metric(entry, period):
                _merge_into(held, metric, entry.held)
        settings = {each.name: each for each in self._settings_under(SETTINGS, period.key)}
        for entry in settings.values():
            if (metric := _due_metric(entry, period)) and metric.sticky:
                _merge_into(held, metric, entry.held)
        for metric in period.plan.due_metrics(period.marks.due):
            if any(part.metric.followed for part in metric.parts):
                held[metric.name] = metric.value_in(held)
        return {name: each for name, each in held.items() if not period.plan.metrics[name].followed}

    def newly_used(self, followed: FollowedPeriod) -> dict[str, Any]:
        """Return what the next check-in of a followed period covers, by the metric's name.

        Once a metric's records are lost, new items can't be told from old ones, so the device acts
        as if it had recorded nothing more.
        """
        keys, lost = followed.keys(), self.lost_in(followed)
        earlier = self.waiting(keys[:-1], followed.plan)
        latest = self.waiting(keys[-1:], followed.plan)
        new = {
            metric.name: metric.newly_used(latest.get(metric.name), earlier.get(metric.name))
            for at, metric in followed.plan.followed_in(followed.kind).items()
            if at not in lost
        }
        return {name: held for name, held in new.items() if held is not None}

    def lost_in(self, followed: FollowedPeriod) -> set[int]:
        """Return the indexes of the followed metrics whose records are lost: those that don't hold
        as many items as the earlier check-ins covered.
        """
        earlier = self.waiting(followed.keys()[:-1], followed.plan)
        return {
            at
            for at, metric in followed.plan.followed_in(followed.kind).items()
            if len(metric.used(earlier.get(metric.name))) != followed.seen.get(at, 0)
        }

    def waiting(self, keys: Collection[str], plan: Plan) -> dict[str, Any]:
        """Return what waits under these keys, as far as `plan` may send it."""
        held: dict[str, Any] = {}
        for entry in (*self.records, *self.settings):
            if entry.key in keys and (metric := entry.metric_in(plan)):
                _merge_into(held, metric, entry.held)
        return held

    def use_up(self, period: OpenPeriod, state: State) -> None:
        """Erase the records that a period's upload covered or left out, and move the others to a
        backlog. Those that were left out must go, or the next report would cover two periods.
        """
        for entry in (*self.records, *self.settings):
            entry.protection = entry.protection.naming(period.plan.recipient)
        keys, kept = {period.key, *period.takes.values()}, []
        for entry in self.records:
            if entry.key not in keys:
                kept.append(entry)
                continue
            if _is_left_out(entry, period):
                continue
            metric = _covering_metric(entry, period)
            rest = metric.remainder(entry.held) if metric else entry.held
            if rest is not None and entry.carried_in and (left := entry.passed_over(period.start)):
                key = state.backlog_key(entry.carried_in, period.start)
                kept.append(left.changed(key=key, held=rest))
        self.records = kept
        settings = (_setting_after(each, period) for each in self.settings)
        self.settings = [each for each in settings if each]

    def keep_only(self, keys: Collection[str]) -> None:
        """Erase what waits under any other key, such as that of a period which is sealed."""
        self.records = [each for each in self.records if each.key in keys]
        self.settings = [each for each in self.settings if each.key in (SETTINGS, *keys)]

    def _follow(self, state: State, entry: HeldValue, moment: float) -> bool:
        """Keep a record for the next check-in of a period that follows its metric, if one does."""
        for followed in state.followed:
            metric = entry.metric_in(followed.plan)
            is_open = followed.begins <= moment < followed.ends and not followed.stopped
            if is_open and metric and metric.followed and metric.period == followed.kind:
                if (held := metric.adopt(entry.held)) is not None:
                    self._merge(metric, entry.changed(key=followed.key, held=held, carried_in=None))
                return True
        return False

    def _settings_under(self, *keys: str) -> list[HeldValue]:
        return [each for key in keys for each in self.settings if each.key == key]

    def _merge(self, metric: Metric, entry: HeldValue) -> None:
        """Add a record to the entry that differs from it only in its value, if there is one."""
        for at, old in enumerate(self.records):
            if _is_alike(old, entry) and old.protection == entry.protection:
                entry.held = metric.merge(metric.from_json(old.held), entry.held)
                del self.records[at]
                break
        self.records.append(entry)

    def _set(self, state: State, metric: Metric, entry: HeldValue, moment: float) -> None:
        """Combine a setting with its records of the same period, or replace an older value."""
        by_key = {each.key: each for each in self.settings if each.name == entry.name}
        old = by_key.get(SETTINGS, entry.changed(held=None))
        if (
            old.held is not None
            and _is_alike(old, entry)
            and old.protection.allows(entry.protection)
        ):
            entry.held = metric.merge(metric.from_json(old.held), entry.held)
        ended = [period.key for period in state.open if period.end <= moment]
        self.settings = [
            *(each for each in self.settings if each.name != entry.name),
            *(by_key.get(key) or old.changed(key=key) for key in ended),
            entry,
        ]


def _is_alike(one: HeldValue, other: HeldValue) -> bool:
    """Return whether two entries are of one metric and one time, and wait in the same place."""
    return (one.name, one.key, one.start, one.carried_in, one.meaning) == (
        (other.name, other.key, other.start, other.carried_in, other.meaning)
    )


def _due_metric(entry: HeldValue, period: OpenPeriod) -> Metric | None:
    metric = entry.metric_in(period.plan)
    return metric if metric and metric.period in period.marks.due else None


def _covering_metric(entry: HeldValue, period: OpenPeriod) -> Metric | None:
    """Return the metric whose report covers a record, if the period's upload covers it at all."""
    return _due_metric(entry, period) if _is_in_reach(entry, period) else None


def _is_left_out(entry: HeldValue, period: OpenPeriod) -> bool:
    """Return whether a record belongs to a report that the period's upload leaves out."""
    metric = period.plan.metrics.get(entry.name)
    left_out = period.takes.keys() - period.marks.due
    return metric is not None and metric.period in left_out and _is_in_reach(entry, period)


def _is_in_reach(entry: HeldValue, period: OpenPeriod) -> bool:
    """Return whether a record is neither from a period's future nor from long before it.

    An upload covers no others. So a run with a clock that is years wrong uses up nothing that the
    next real upload should cover.
    """
    return entry.start < period.end and months_between(entry.start, period.start) <= LONGEST_CARRY


def _setting_after(entry: HeldValue, period: OpenPeriod) -> HeldValue | None:
    """Return a setting as it stays after an upload. It stays for as long as a plan can send it."""
    metric = entry.metric_in(period.plan)
    if metric and metric.sticky:
        return entry.changed(unused_since=None)
    return entry.passed_over(period.start)


def _merge_into(held: dict[str, Any], metric: Metric, stored: Any) -> None:
    later = None if stored is None else metric.adopt(stored)
    if later is not None:
        earlier = held.get(metric.name)
        held[metric.name] = later if earlier is None else metric.merge(earlier, later)

"""The parameters of a query, checked against an app's plans.

An empty value is the same as none, which is how a web form leaves a filter unset.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Literal

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import DAY, HOUR, period_end, period_start, periods_over
from hubbub.core.secure import trust
from hubbub_analysis._conditions import condition_names
from hubbub_analysis.batches import is_split_by
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.releases import in_version_order, release_names, segments_of
from hubbub_analysis.tallies import Options
from hubbub_analysis.words import listed

Parameters = Iterable[tuple[str, str]]
Problem = Literal[
    "unknown_parameter",
    "repeated",
    "bad_date",
    "reversed_dates",
    "bad_confidence",
    "bad_grouping",
    "unknown_release",
    "release_lacks_metric",
    "unknown_segment",
    "unknown_segment_value",
    "unknown_item",
    "too_many_items",
    "too_many_figures",
    "bad_devices",
    "not_counted",
    "not_split",
    "same_sides",
]
BASELINE = "baseline."
SEGMENT = "segment."
FILTERS = ("from", "to", "plan", "devices")  # and one for each segment
DEVICES = ("new", "returning")
MAX_ASKED_ITEMS = 1000
_CONFIDENCES = (0.5, 0.9999)
_EPOCH = date(1970, 1, 1)
_LAST_DAY = (date(9998, 12, 31) - _EPOCH).days * DAY  # its week and month end within the calendar
_NEVER = _LAST_DAY + 62 * DAY


class BadQuery(ValueError):
    """A parameter is wrong. The message starts with its name, and speaks in the API's words."""

    def __init__(
        self, parameter: str, problem: Problem, why: str, value: str = "", known: Iterable[str] = ()
    ) -> None:
        super().__init__(f"{parameter:.80}: {why}")
        self.parameter = parameter[:80]
        self.problem = problem
        self.value = value
        self.known = list(known)


class NotFound(LookupError):
    """There is no such app or metric."""

    def __init__(self, what: str, name: str, known: Iterable[str]) -> None:
        self.known = sorted(set(known))
        hint = f"Known: {', '.join(self.known)}." if self.known else "Publish a plan first."
        super().__init__(f"There is no {what} {name!r:.80}. {hint}")


@dataclass(frozen=True)
class Selection:
    """Which uploads of one app count."""

    plans: tuple[Plan, ...]
    start: int = 0  # periods that start at or after this
    end: int = _NEVER  # periods that start before this
    # Segment name to value. A plan that lacks the segment or the value has no such uploads.
    segments: Mapping[str, str] = field(default_factory=dict)
    devices: str | None = None  # one of DEVICES
    uncounted: tuple[Plan, ...] = ()  # left out only because they count no devices
    unsplit: tuple[Plan, ...] = ()  # left out only because their `split_by` lacks a filter
    filters: dict[str, str] = field(default_factory=dict, compare=False)  # as they were given


@dataclass(frozen=True)
class Query:
    selection: Selection
    by: str | None  # one of `groupings`, "period", "plan" or "segment.NAME"
    options: Options


def plans_of(published: Sequence[Plan], app: str, metric: str | None = None) -> tuple[Plan, ...]:
    """Return the app's plans in the order of their versions; with `metric`, those that have it.

    Raises NotFound if there are none.
    """
    plans = in_version_order(plan for plan in published if plan.app == app)
    if not plans:
        raise NotFound("app", app, (plan.app for plan in published))
    return plans if metric is None else _having(plans, metric)


def groupings(period: str) -> list[str]:
    """Return the spans, from a day up, into which whole periods of this kind can be grouped."""
    return [each for each in periods_over(period) if each != "hour"]


def parse_selection(
    plans: tuple[Plan, ...], parameters: Parameters, period: str | None = None
) -> Selection:
    """Read the filters in `parameters`, or raise BadQuery.

    Dates are widened to whole periods of the kind `period`, which is the app's by default.
    """
    return _selection(plans, None, _once_each(parameters), period or plans[0].period)


def parse_query(plans: tuple[Plan, ...], metric: str, parameters: Parameters) -> Query:
    """Read the filters, grouping and options of a query about `metric`, or raise BadQuery.

    `plans` are all of the app's plans, including those that lack the metric.
    """
    having = _having(plans, metric)
    given, options = _options(having, metric, parameters)
    period, by = having[0].metrics[metric].period, given.pop("by", "")
    if by:
        splits = (SEGMENT + name for name in segments_of(having))
        _check_grouping(
            by, ["period", *groupings(period), "plan", *splits], "this metric's", period
        )
    return Query(_selection(plans, metric, given, period), by or None, options)


def parse_comparison(
    plans: tuple[Plan, ...], metric: str, parameters: Parameters
) -> tuple[Query, Selection]:
    """Read a comparison's parameters, and return its query and its baseline.

    The baseline is the same selection, with each `baseline.X` parameter in place of `X`. An empty
    value there lifts the filter. `plans` are all of the app's plans.
    """
    having = _having(plans, metric)
    given, options = _options(having, metric, parameters)
    changes = {name: given.pop(name) for name in list(given) if name.startswith(BASELINE)}
    period = having[0].metrics[metric].period
    selection = _selection(plans, metric, given, period)
    kept = {BASELINE + name: value for name, value in given.items()}
    baseline = _selection(plans, metric, kept | changes, period, BASELINE)
    if baseline == selection:
        raise BadQuery(
            "baseline",
            "same_sides",
            "is the same as what it is compared with. Give baseline.from and baseline.to, "
            "baseline.plan or baseline.segment.NAME.",
        )
    return Query(selection, None, options), baseline


def parse_devices(plans: tuple[Plan, ...], parameters: Parameters) -> tuple[Selection, str]:
    """Read a query for device counts, and return its selection and "day", "week" or "month"."""
    given, period = _once_each(parameters), plans[0].period
    by = given.pop("by", "") or groupings(period)[0]
    _check_grouping(by, groupings(period), "this app's", period)
    if given.pop("devices", ""):
        why = "is not a parameter here. Each group has both `active` and `new`."
        raise BadQuery("devices", "unknown_parameter", why)
    return _selection(plans, None, given, by), by


def parse_split(plans: Sequence[Plan], parameters: Parameters) -> tuple[str, Parameters]:
    """Read what device counts are to be divided by: "plan", "segment.NAME", or "" for nothing.

    Return that and the other parameters, or raise BadQuery.
    """
    given = _once_each(parameters)
    split, known = given.pop("split", ""), device_splits(plans)
    if split and split not in known:
        why = f"must be one of {listed(known)}, not {split!r:.40}."
        raise BadQuery("split", "bad_grouping", why, split, known)
    return split, given.items()


def device_splits(plans: Sequence[Plan]) -> list[str]:
    """List what the device counts of these plans can be divided by."""
    return [*(SEGMENT + name for name in segments_of(plans)), "plan"]


def counting_devices(selection: Selection, parameter: str = "devices") -> Selection:
    """Narrow a selection to the plans that count devices.

    If there are none, raise a BadQuery that names `parameter`.
    """
    if plans := tuple(plan for plan in selection.plans if plan.count_devices):
        uncounted = tuple(plan for plan in selection.plans if not plan.count_devices)
        return replace(selection, plans=plans, uncounted=uncounted)
    raise BadQuery(
        parameter,
        "not_counted",
        'no release here counts devices. Put send = "early" and count_devices = true at the top of '
        "the schema, run `hubbub plan`, then publish and ship the new lock.",
    )


def askable(metric: Metric) -> Sequence[str]:
    """Return what `item` may name: the listed items, and a joint's conditional shares."""
    names = kind_of(metric).names(metric)
    return (*names, *condition_names(metric)) if metric.parts else names


def splits_of(plans: Sequence[Plan], metric: str) -> list[str]:
    """List what some plan keeps a metric apart by: the names of segments, and then "devices".

    Only these can filter or group the metric. Every plan must have the metric.
    """
    names = (*segments_of(plans), trust.DEVICES)
    return [name for name in names if any(_is_split(plan, metric, name) for plan in plans)]


def check_splits(selection: Selection, metric: str, by: str | None) -> None:
    """Raise BadQuery if a filter of the selection, or the grouping, would divide secure batches.

    A grouping is refused only if no plan can follow it. The other plans get a group of their own.
    """
    for parameter, name in _split_filters(selection).items():
        if any(_mixes(plan, metric, name) for plan in selection.plans):
            raise _not_split(selection.plans, metric, parameter, name)
    if by and by.startswith(SEGMENT):
        _without_mixing(selection.plans, metric, "by", by.removeprefix(SEGMENT))


def iso_day(moment: int) -> str:
    """Return the UTC date of a Unix time, such as 2026-12-01."""
    return date.fromordinal(_EPOCH.toordinal() + moment // DAY).isoformat()


def day_start(text: str) -> int:
    """Return the Unix time at which an ISO date starts in UTC, or raise ValueError.

    A date too early or too late for any upload becomes the nearest safe one.
    """
    return min(max((date.fromisoformat(text) - _EPOCH).days * DAY, 0), _LAST_DAY)


def period_name(period: str, start: int) -> str:
    """Return a period's name in answers: its first day, with the hour if it is an hour."""
    return iso_day(start) + (f"T{start % DAY // HOUR:02}:00Z" if period == "hour" else "")


def _having(plans: Sequence[Plan], metric: str) -> tuple[Plan, ...]:
    if having := tuple(plan for plan in plans if metric in plan.metrics):
        return having
    raise NotFound("metric", metric, (name for plan in plans for name in plan.metrics))


def _once_each(parameters: Parameters) -> dict[str, str]:
    given: dict[str, str] = {}
    for name, value in parameters:
        if name in given:
            raise BadQuery(name, "repeated", "is given twice. Give it once.", value)
        given[name] = value
    return given


def _options(
    plans: Sequence[Plan], metric: str, parameters: Parameters
) -> tuple[dict[str, str], Options]:
    """Return the parameters that are not options, and the options."""
    parameters = list(parameters)
    given = _once_each(each for each in parameters if each[0] != "item")
    items = [value for name, value in parameters if name == "item" and value]
    if len(items) > MAX_ASKED_ITEMS:
        why = f"there are {len(items):,}. Ask for {MAX_ASKED_ITEMS:,} at most."
        raise BadQuery("item", "too_many_items", why)
    _check_items(plans, metric, items)
    confidence = _confidence(given.pop("confidence", ""))
    return given, Options(confidence, tuple(dict.fromkeys(items)) or None)


def _check_items(plans: Sequence[Plan], metric: str, items: Sequence[str]) -> None:
    kind, unknown, known = kind_of(plans[0].metrics[metric]), set(items), dict[str, None]()
    if kind.open_ended:
        return
    for plan in plans:
        if unknown:
            known |= dict.fromkeys(askable(plan.metrics[metric]))
            unknown -= known.keys()
    if unknown:
        item = min(unknown, key=items.index)
        why = f"{item!r:.80} is not an item. Known: {listed(known)}."
        raise BadQuery("item", "unknown_item", why, item, known)


def _confidence(text: str) -> float:
    try:
        confidence = float(text or 0.95)
    except ValueError:
        confidence = math.nan
    low, high = _CONFIDENCES
    if not low <= confidence <= high:
        why = f"must be a number from {low} to {high}, not {text!r:.40}."
        raise BadQuery("confidence", "bad_confidence", why, text)
    return confidence


def _check_grouping(by: str, known: Sequence[str], whose: str, period: str) -> None:
    if by not in known:
        why = f"must be one of {listed(known)}, not {by!r:.40}."
        if by in groupings("day"):
            why += f" A {by} is not made of whole {period}s, and {whose} period is a {period}."
        raise BadQuery("by", "bad_grouping", why, by, known)


def _selection(
    plans: tuple[Plan, ...],
    metric: str | None,
    given: dict[str, str],
    period: str,
    prefix: str = "",
) -> Selection:
    """Read filters whose names start with `prefix`. A period counts whole if the dates touch it."""
    filters = {parameter.removeprefix(prefix): value for parameter, value in given.items()}
    for name in filters:
        if name not in FILTERS and not name.startswith(SEGMENT):
            raise BadQuery(
                prefix + name,
                "unknown_parameter",
                "is not a parameter here. Use from, to, plan, segment.NAME, devices, confidence or "
                "item, with by in a query or baseline.* in a comparison.",
            )
    filters = {name: value for name, value in filters.items() if value}
    first = _day(prefix + "from", filters.get("from", "0001-01-01"))
    last = _day(prefix + "to", filters.get("to", "9999-12-31"))
    if first > last:
        why = f"is after {prefix}to. Swap them."
        raise BadQuery(prefix + "from", "reversed_dates", why, filters["from"])
    segments = {
        name.removeprefix(SEGMENT): _segment_value(plans, prefix + name, value)
        for name, value in filters.items()
        if name.startswith(SEGMENT)
    }
    chosen = _having(plans, metric) if metric else plans
    if "plan" in filters:
        chosen = _release(plans, chosen, prefix + "plan", filters["plan"])
    start = max(period_start(period, first), 0)
    end = period_end(period, period_start(period, last + DAY - 1))
    selection = Selection(chosen, start, end, segments, filters.get("devices"), filters=filters)
    if selection.devices not in (None, *DEVICES):
        why = f"must be new or returning, not {selection.devices!r:.40}."
        raise BadQuery(prefix + "devices", "bad_devices", why, filters["devices"], DEVICES)
    if selection.devices:
        selection = counting_devices(selection, prefix + "devices")
    return _splitting(selection, metric, prefix) if metric else selection


def _splitting(selection: Selection, metric: str, prefix: str) -> Selection:
    """Narrow a selection to the plans that keep the metric apart by each of its filters."""
    plans = selection.plans
    for parameter, name in _split_filters(selection).items():
        plans = _without_mixing(plans, metric, prefix + parameter, name)
    unsplit = tuple(plan for plan in selection.plans if plan not in plans)
    return replace(selection, plans=plans, unsplit=unsplit)


def _split_filters(selection: Selection) -> dict[str, str]:
    """Return the name in `split_by` that each of a selection's filters needs, by its parameter."""
    needed = {SEGMENT + name: name for name in selection.segments}
    return needed | ({"devices": trust.DEVICES} if selection.devices else {})


def _without_mixing(
    plans: tuple[Plan, ...], metric: str, parameter: str, name: str
) -> tuple[Plan, ...]:
    """Drop the plans whose batches mix the values of `name`. Raise BadQuery if no plan that has
    those values is left.
    """
    kept = tuple(plan for plan in plans if not _mixes(plan, metric, name))
    if len(kept) < len(plans) and name not in splits_of(kept, metric):
        raise _not_split(plans, metric, parameter, name)
    return kept


def _has_values(plan: Plan, name: str) -> bool:
    return name in plan.segments or (name == trust.DEVICES and plan.count_devices)


def _is_split(plan: Plan, metric: str, name: str) -> bool:
    return _has_values(plan, name) and is_split_by(plan, metric, name)


def _mixes(plan: Plan, metric: str, name: str) -> bool:
    return _has_values(plan, name) and not is_split_by(plan, metric, name)


def _not_split(plans: Sequence[Plan], metric: str, parameter: str, name: str) -> BadQuery:
    what = "new and returning devices" if name == trust.DEVICES else f"every value of {name}"
    why = (
        f"{metric} can't be divided by {name}. Secure mode adds up {what} in one batch, to keep "
        f'the noise low. Device counts are not affected. To divide later releases, add "{name}" to '
        "split_by in the schema's [secure] table."
    )
    return BadQuery(parameter, "not_split", why, name, splits_of(plans, metric))


def _day(parameter: str, text: str) -> int:
    try:
        return day_start(text)
    except ValueError:
        why = f"must be a date like 2026-12-01, not {text!r:.40}."
        raise BadQuery(parameter, "bad_date", why, text) from None


def _release(
    plans: Sequence[Plan], having: Sequence[Plan], parameter: str, name: str
) -> tuple[Plan, ...]:
    def is_named(plan: Plan) -> bool:
        return name in (plan.release, plan.digest.hex())

    if chosen := tuple(filter(is_named, having)):
        return chosen
    known = release_names(having)
    why = f"{name!r:.80} is not a plan with this metric. Known: {listed(known)}."
    problem: Problem = "release_lacks_metric" if any(map(is_named, plans)) else "unknown_release"
    raise BadQuery(parameter, problem, why, name, known)


def _segment_value(plans: Sequence[Plan], parameter: str, value: str) -> str:
    segments = segments_of(plans)
    if (known := segments.get(parameter.partition(SEGMENT)[2])) is None:
        why = f"there is no such segment. Known: {listed(segments)}."
        raise BadQuery(parameter, "unknown_segment", why, value, segments)
    if value not in known:
        why = f"{value!r:.80} is not a value of it. Known: {listed(known)}."
        raise BadQuery(parameter, "unknown_segment_value", why, value, known)
    return value

"""Asking a store for all that it can say about an app, through the queries that anyone may make."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from hubbub import Plan
from hubbub_aggregator import answer, count_devices
from hubbub_analysis.batches import is_split_by
from hubbub_analysis.devices import DeviceGroup
from hubbub_analysis.query import SEGMENT, Parameters, parse_selection, plans_of
from hubbub_analysis.shapes import AnyAnswer
from hubbub_analysis.words import listed
from hubbub_lab.synthesis._errors import SynthesisError
from hubbub_store import Store

Groups = dict[str, AnyAnswer]  # by a segment's value


class AppEstimates(NamedTuple):
    """The answers to all the queries that synthetic data is fitted to."""

    plan: Plan  # the newest that is selected, whose metrics and segments the rows have
    answers: dict[str, AnyAnswer]  # by metric
    split: dict[tuple[str, str], Groups]  # by segment and metric
    crowds: dict[tuple[str, ...], dict[tuple[str, ...], int]]  # uploads, by one or two segments


async def read_estimates(
    store: Store, app: str, filters: Parameters, now: float, without: Collection[str] = ()
) -> AppEstimates:
    """Query each metric of `app`, overall and by each segment that it can be split by. Raises
    `SynthesisError`.

    `without` names metrics and segments to leave out. Leaving out a part of a joint leaves out the
    joint too. A part that is sent only in joints is still answered from them.
    """
    given = dict(filters)
    plans = parse_selection(plans_of(await store.plans(), app), given.items()).plans
    plan = plans[-1]
    names = [*plan.metrics, *plan.segments]
    for name in set(without).difference(names):
        raise SynthesisError(f"There is no metric or segment {name!r:.80}. Known: {listed(names)}.")
    segments = [name for name in plan.segments if name not in without]
    metrics = [
        name
        for name, metric in plan.metrics.items()
        if name not in without and not any(part.metric.name in without for part in metric.parts)
    ]

    async def groups(metric: str, segment: str, narrower: Parameters = ()) -> Groups:
        parameters = given | dict(narrower) | {"by": SEGMENT + segment}
        found = (await answer(store, app, metric, parameters.items(), now)).groups or []
        return {str(each.group): each for each in found if each.group in plan.segments[segment]}

    answers = {name: await answer(store, app, name, given.items(), now) for name in metrics}
    shown = [name for name in metrics if not answers[name].suppressed]
    if not shown:
        raise SynthesisError(
            f"No metric of {app} has {plan.min_crowd or 1:,} reports in this selection, so there "
            "is no estimate to fit. Widen the filters, or wait for more uploads."
        )

    def can_split(name: str, segment: str) -> bool:
        return all(is_split_by(each, name, segment) for each in plans if name in each.metrics)

    busiest = max(shown, key=lambda name: answers[name].uploads)
    # A secure metric that is not split by a segment can't count its values, but the census can.
    by_census = plan.count_devices and not all(can_split(busiest, by) for by in segments)
    segments = [by for by in segments if by_census or can_split(busiest, by)]
    pairs = [(by, name) for by in segments for name in shown if can_split(name, by)]
    split = {(by, name): await groups(name, by) for by, name in pairs}

    async def crowd(segment: str, narrower: Parameters = ()) -> dict[str, int]:
        """Count the uploads or devices with each value of `segment`, down to `min_crowd`."""
        if not by_census:
            found = (await groups(busiest, segment, narrower)).items()
            return {value: it.uploads for value, it in found if it.uploads >= max(it.min_crowd, 1)}
        period = answers[busiest].period
        shared = {key: value for key, value in given.items() if key != "devices"} | dict(narrower)
        counts = {}
        for value in plan.segments[segment]:
            if shared.get(SEGMENT + segment, value) == value:
                own = {SEGMENT + segment: value, "by": "day" if period == "hour" else period}
                periods = (await count_devices(store, app, (shared | own).items(), now)).groups
                counts[value] = sum(_counted(each, given.get("devices")) for each in periods)
        return {value: count for value, count in counts.items() if count >= max(plan.min_crowd, 1)}

    crowds: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {}
    for by in segments:
        crowds[by,] = {(value,): count for value, count in (await crowd(by)).items()}
    for first, second in combinations(segments, 2):
        crowds[first, second] = {}
        for (value,) in crowds[first,]:
            inner = await crowd(second, [(SEGMENT + first, value)])
            crowds[first, second] |= {(value, other): count for other, count in inner.items()}
    return AppEstimates(plan, answers, split, crowds)


def _counted(period: DeviceGroup, devices: str | None) -> int:
    """Return the number of a period's devices that the filter `devices` selects."""
    return {None: period.active, "new": period.new}.get(devices, period.active - period.new)

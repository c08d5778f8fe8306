"""Asking a store for all that it can say about an app, through the queries that anyone may make."""

from collections.abc import Collection
from itertools import combinations
from typing import NamedTuple

from hubbub import Plan
from hubbub_aggregator import answer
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
    """Query each metric of `app`, overall and by each segment. Raises `SynthesisError`.

    `without` names metrics and segments to leave out. Leaving out a part of a joint leaves out the
    joint too. A part that is sent only in joints is still answered from them.
    """
    given = dict(filters)
    plan = parse_selection(plans_of(await store.plans(), app), given.items()).plans[-1]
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
    split = {(by, name): await groups(name, by) for by in segments for name in shown}
    busiest = max(shown, key=lambda name: answers[name].uploads)
    crowds: dict[tuple[str, ...], dict[tuple[str, ...], int]] = {
        (by,): {(value,): uploads for value, uploads in _crowds(split[by, busiest]).items()}
        for by in segments
    }
    for first, second in combinations(segments, 2):
        crowds[first, second] = {}
        for (value,) in crowds[first,]:
            inner = _crowds(await groups(busiest, second, [(SEGMENT + first, value)]))
            crowds[first, second] |= {(value, other): uploads for other, uploads in inner.items()}
    return AppEstimates(plan, answers, split, crowds)


def _crowds(groups: Groups) -> dict[str, int]:
    """Return the number of uploads in each group that has at least `min_crowd` of them."""
    return {name: it.uploads for name, it in groups.items() if it.uploads >= max(it.min_crowd, 1)}

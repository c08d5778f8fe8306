"""A table of tallies becomes a sample: counts of a metric's symbols, each with its noise."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np

from hubbub import Plan
from hubbub.core.metrics.base import Metric
from hubbub_analysis._statistics.groups import Groups
from hubbub_analysis._statistics.period_uploads import PeriodUploads
from hubbub_analysis.arrays import Counts, Floats
from hubbub_analysis.counting import sources, tally_length
from hubbub_analysis.mechanisms import noise_of
from hubbub_analysis.sample import Sample, Strata, unsampled
from hubbub_analysis.tallies import Options, Selected, Tally

_WAYS: dict[Hashable, object] = {}


def merged(tally: Tally) -> Tally:
    """Merge all groups into one, keeping a row for each plan and stratum.

    Strata must stay apart. A metric is reported with a different probability in each, and their
    devices differ, so pooling the reports would overweight the uploads that report it most often.
    """
    keys = tally.plan * (tally.stratum.max(initial=0) + 1) + tally.stratum
    _, firsts, stratum = np.unique(keys, return_index=True, return_inverse=True)
    if len(firsts) == len(keys):
        return tally._replace(group=np.zeros_like(keys))
    groups = Groups(stratum)
    how = {
        "first_period": np.minimum,
        "last_period": np.maximum,
        "plan": np.maximum,
        "stratum": np.maximum,
    }
    columns = {
        name: groups.reduce(how.get(name, np.add), column[:, None])[:, 0]
        for name, column in tally._asdict().items()
        if column.ndim == 1
    }
    return Tally(**columns | {"group": np.zeros_like(firsts), "sums": groups.sum(tally.sums)})


def reports_of(selected: Selected) -> Counts:
    """Return the number of reports in each row of the tally.

    A metric that is sent only inside joints takes the number of the joint that has the most.
    """
    tally, reports = selected.tally, selected.tally.sums[:, 0].copy()
    for at, plan in enumerate(selected.plans):
        if not plan.metrics[selected.metric].sent and (rows := tally.plan == at).any():
            lengths = [1 + tally_length(plan.metrics[n]) for n in sources(plan, selected.metric)]
            reports[rows] = tally.sums[rows][:, np.cumsum([0, *lengths[:-1]])].max(axis=1)
    return reports


def sample_of(selected: Selected, options: Options, groups: int = 1) -> Sample[Any]:
    """Turn the selected tallies into what the estimators read, for that many `groups`.

    A group's `min_crowd` is the highest among its plans, or the newest plan's if it has no rows.
    """
    tally, crowds = selected.tally, np.array([plan.min_crowd for plan in selected.plans])
    min_crowd = np.full(groups, -1)
    np.maximum.at(min_crowd, tally.group, crowds[tally.plan])
    min_crowd[min_crowd < 0] = crowds[-1]
    periods = selected.turnout.sum(keepdims=True) if selected.first_uploads else selected.turnout
    turnout = PeriodUploads(periods[periods > 0].astype(float))
    return Sample(_strata(selected), min_crowd[:, None], turnout, options.confidence, options.items)


def _strata(selected: Selected) -> list[Strata[Any]]:
    """Return the rows that have uploads, collected by how their plans ask, oldest plan first."""
    tally, plans = selected.tally, selected.plans
    alike: dict[object, list[int]] = defaultdict(list)
    for at in np.unique(tally.plan[tally.uploads > 0]).tolist():
        alike[_way_of_asking(plans[at], selected.metric)].append(at)
    strata: list[Strata[Any]] = []
    for members in sorted(alike.values(), key=max):
        rows = np.isin(tally.plan, members) & (tally.uploads > 0)
        own = tally if rows.all() else tally.where(rows)
        plan = plans[members[-1]]
        metric, sent = plan.metrics[selected.metric], list(_as_sent(plan, selected.metric, own))
        strata += sent if metric.sent else _from_joints(metric, sent)
    return strata


@lru_cache(maxsize=16_384)
def _way_of_asking(plan: Plan, name: str) -> object:
    """Return a key that is the same for plans that encode and randomize this metric alike."""
    metrics = [plan.metrics[each] for each in (name, *sources(plan, name))]
    way = tuple(
        (
            each.items,
            each.alphabet,
            each.sent and noise_of(each.mechanism),
            *(p.name for p in each.parts),
        )
        for each in metrics
    )
    return _WAYS.setdefault(way, object())


def _as_sent(plan: Plan, name: str, tally: Tally) -> Iterator[Strata[Any]]:
    """Split the tally's columns among the sent metrics that answer for `name`."""
    uploads, batches = tally.uploads[:, None].astype(float), tally.batches[:, None].astype(float)
    start = 0
    for metric in (plan.metrics[source] for source in sources(plan, name)):
        end = start + 1 + tally_length(metric)
        reports, counts = np.hsplit(tally.sums[:, start:end].astype(float), [1])
        if (metric.alphabet.size, counts.shape[1], metric.alphabet.ordered) == (2, 1, False):
            counts = np.hstack([counts, reports - counts])  # one of two symbols tells the other
        sampling, noise = unsampled(uploads, reports), noise_of(metric.mechanism)
        yield Strata(metric, noise, tally.group, uploads, reports, sampling, batches, counts)
        start = end


def _from_joints(metric: Metric, joints: list[Strata[Any]]) -> list[Strata[Any]]:
    """Derive the counts of a metric that is sent only inside `joints`.

    Each joint's table is summed over its other parts. Where several joints tell of one symbol, they
    are weighted by inverse variance, by dividing the uploads among them. The variances follow from
    public counts alone, so the weights add no bias.
    """
    found: list[tuple[Strata[Any], Floats]] = []
    for joint in joints:
        sizes = [len(part.values) for part in joint.metric.parts]
        for axis, part in enumerate(joint.metric.parts):
            if part.metric is not metric:
                continue
            table = joint.counts.reshape(-1, *sizes)
            counts = (
                np.moveaxis(table, axis + 1, 1).reshape(len(table), sizes[axis], -1).sum(axis=2)
            )
            noise = replace(joint.noise, fold=joint.counts.shape[1] // sizes[axis])
            reports = np.maximum(joint.reports, 1e-6)
            variance = noise.share_cumulants()[0].mean() + joint.unsampled / 4 + 1e-9
            added = noise.added_variance(joint.batches)
            precision = reports / (variance + added / np.maximum(reports, 1))
            if part.item is not None:  # its "true" is the item's symbol
                is_item = np.array(metric.items) == part.item
                counts, precision = counts[:, :1] * is_item, precision * is_item
            found.append((replace(joint, metric=metric, noise=noise, counts=counts), precision))
    total = np.maximum(sum(precision for _, precision in found), 1e-300)
    return [replace(each, uploads=each.uploads * (own / total)) for each, own in found]

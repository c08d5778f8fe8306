"""Sets: for each item, the share of devices that used it."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.set import SetMetric
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.subsets import best_subset
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._statistics.token_rates import design_token
from hubbub_analysis.figures import Item
from hubbub_analysis.kinds.base import Design, Json
from hubbub_analysis.kinds.listed import ListedKind, estimate_overlapping, read_items, unlisted
from hubbub_analysis.listing import intervals
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Ranking
from hubbub_analysis.value_formats import ITEM
from hubbub_analysis.variables import Variable

_ASSUMED_ITEMS = 2  # sets are sparse; the best parameters barely move with the true shares
_MANY_AT_CAP = 0.1
_CAPS = (2, 4, 8, 16)


def _is_capped(metric: SetMetric) -> bool:
    """Joints read a set before its cap."""
    return metric.sent and metric.max_items < len(metric.items)


class SetKind(ListedKind[SetMetric, Ranking]):
    title = "Any of a list"
    value_format = ITEM
    schema_keys = ("items", "max_items", "other")

    def read(self, fields: Fields) -> Json:
        keys = read_items(fields)
        count = len(keys["items"])
        return keys | {"max_items": fields.integer("max_items", 1, count, default=count)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        count, cap = len(keys["items"]), keys["max_items"]
        share = min(min(cap, _ASSUMED_ITEMS) / count, 0.3)
        if keys.get("followed"):
            mechanism, variance = design_token(count, cap, odds, share)
        else:
            mechanism, variance = best_subset(count + cap, cap, odds, share)
        return Design({"mechanism": mechanism}, variance, share * (1 - share))

    def variants(self, keys: Json) -> list[tuple[str, int]]:
        return [("max_items", cap) for cap in _CAPS if cap < keys["max_items"]]

    def shape(self, metric: SetMetric) -> Callable[..., Ranking]:
        if _is_capped(metric):
            return partial(Ranking, max_items=metric.max_items, at_cap=None)
        return Ranking

    def estimate(self, sample: Sample[SetMetric], answers: Sequence[Ranking]) -> None:
        estimate_overlapping(sample, answers)
        metrics = [each.metric for each in sample.strata]
        if not any(map(_is_capped, metrics)):
            return
        # The symbol after the items means "more than the cap" in a followed set. In any other it
        # is the first blank, which is held exactly when the set is below its cap.
        symbols = [np.array([len(each.items) if _is_capped(each) else -1]) for each in metrics]
        is_blank = sample.stack(lambda each: np.array([[not each.metric.followed]], float)) > 0
        full = Shares.of(sample, symbols).complement(is_blank)
        shares = intervals(full.unbiased, *full.bounds(critical_score(sample.confidence)))
        caps = sample.stack(
            lambda each: np.array([[each.metric.max_items if _is_capped(each.metric) else np.inf]])
        )
        lowest = sample.groups.reduce(np.minimum, caps)[:, 0].tolist()
        crowded = (full.reports >= np.maximum(sample.min_crowd, 1))[:, 0].tolist()
        for answer, at_cap, cap, is_shown in zip(answers, shares, lowest, crowded, strict=True):
            answer.max_items = int(cap) if cap < np.inf else None
            answer.at_cap = at_cap if is_shown else None
            if is_shown and at_cap.value > _MANY_AT_CAP and at_cap.low > _MANY_AT_CAP / 5:
                answer.warnings.append(
                    f"{at_cap.low:.0%} to {at_cap.high:.0%} of {answer.of} are at the max_items "
                    "cap. Larger sets are cut, so the shares understate use. Raise max_items."
                )

    def incomparable(self, metrics: Sequence[SetMetric]) -> str | None:
        if len({metric.max_items if _is_capped(metric) else None for metric in metrics}) < 2:
            return None
        return "The releases differ in max_items. A lower cap lowers shares with no change in use."

    def held_figures(self, metric: SetMetric, held: frozenset[str] | None) -> list[tuple[str, str]]:
        items = [("item", name) for name in held or ()]
        is_full = len(items) >= metric.max_items + metric.followed and _is_capped(metric)
        return [*items, ("at_cap", "at_cap")] if is_full else items

    def variables(self, metric: SetMetric, answer: Ranking) -> list[Variable]:
        return [
            Variable(metric.name, ("true", "false"), (item, None), item) for item in metric.items
        ]

    def item_values(self, metric: SetMetric, item: Item) -> Mapping[str, str | None]:
        return {f"{metric.name}:{item.name}": "true"}

    def probes(self, metric: SetMetric) -> tuple[object, object, object]:
        items, cap = metric.items, metric.max_items
        # Where a second full set would overlap the first, the empty set's blanks don't.
        return items[-cap:], items[:cap] if 2 * cap <= len(items) else (), unlisted(metric) or items

    def example(self, metric: SetMetric) -> object:
        return metric.items[0]

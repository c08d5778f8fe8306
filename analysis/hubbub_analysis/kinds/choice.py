"""Choices: how devices divide among the items."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial

from hubbub.core.fields import Fields
from hubbub.core.metrics.choice import ChoiceMetric
from hubbub_analysis._statistics.subsets import best_subset
from hubbub_analysis.kinds.base import Design, Json
from hubbub_analysis.kinds.listed import ListedKind, estimate_exclusive, read_items, unlisted
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Ranking
from hubbub_analysis.value_formats import ITEM
from hubbub_analysis.variables import Variable


def design_choice(symbols: int, odds: Fraction) -> Design:
    """Choose the mechanism for one symbol out of `symbols`, taking them as equally common."""
    share = 1 / symbols
    mechanism, variance = best_subset(symbols, 1, odds, share)
    return Design({"mechanism": mechanism}, variance, share * (1 - share))


class ChoiceKind(ListedKind[ChoiceMetric, Ranking]):
    title = "One of a list"
    value_format = ITEM
    schema_keys = ("items", "other")

    def read(self, fields: Fields) -> Json:
        return read_items(fields)

    def design(self, keys: Json, odds: Fraction) -> Design:
        return design_choice(len(keys["items"]) + 1, odds)

    def shape(self, metric: ChoiceMetric) -> Callable[..., Ranking]:
        return partial(Ranking, unrecorded=None)

    def estimate(self, sample: Sample[ChoiceMetric], answers: Sequence[Ranking]) -> None:
        for answer, share in zip(answers, estimate_exclusive(sample, answers)[1], strict=True):
            answer.unrecorded = share

    def variables(self, metric: ChoiceMetric, answer: Ranking) -> list[Variable]:
        values = (*metric.items, None)
        return [Variable(metric.name, values, values)]

    def probes(self, metric: ChoiceMetric) -> tuple[object, object, object]:
        return metric.items[0], metric.items[-1] if metric.items[1:] else None, unlisted(metric)

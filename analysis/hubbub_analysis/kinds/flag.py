"""Flags: the share of devices on which something happened."""

from collections.abc import Callable, Sequence
from fractions import Fraction

from hubbub.core.fields import Fields
from hubbub.core.metrics.flag import FlagMetric
from hubbub_analysis._statistics.subsets import best_subset
from hubbub_analysis._statistics.token_rates import design_token
from hubbub_analysis.kinds.base import Design, Json
from hubbub_analysis.kinds.listed import ListedKind, estimate_overlapping, unlisted
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Share
from hubbub_analysis.value_formats import BOOLEAN
from hubbub_analysis.variables import Variable

_ASSUMED_SHARE = 0.2


class FlagKind(ListedKind[FlagMetric, Share]):
    title = "Yes or no"
    value_format = BOOLEAN

    def read(self, fields: Fields) -> Json:
        return {}

    def design(self, keys: Json, odds: Fraction) -> Design:
        if keys.get("followed"):
            mechanism, variance = design_token(1, 1, odds, _ASSUMED_SHARE)
        else:
            mechanism, variance = best_subset(2, 1, odds, _ASSUMED_SHARE)
        return Design({"mechanism": mechanism}, variance, _ASSUMED_SHARE * (1 - _ASSUMED_SHARE))

    def shape(self, metric: FlagMetric) -> Callable[..., Share]:
        return Share

    def estimate(self, sample: Sample[FlagMetric], answers: Sequence[Share]) -> None:
        estimate_overlapping(sample, answers)

    def held_figures(self, metric: FlagMetric, held: bool | None) -> list[tuple[str, str]]:
        return [("item", "true")] if held else []

    def variables(self, metric: FlagMetric, answer: Share) -> list[Variable]:
        return [Variable(metric.name, ("true", "false"), (True, False))]

    def probes(self, metric: FlagMetric) -> tuple[object, object, object]:
        return True, False, unlisted(metric)

"""Text: the common strings that nobody listed, and their shares."""

import math
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from hubbub.core.fields import Fields
from hubbub.core.metrics.text import CELLS, MAX_LENGTH, MIN_LENGTH, TextMetric, normalize
from hubbub_analysis._statistics.shares import Shares
from hubbub_analysis._statistics.subsets import best_subset, rates
from hubbub_analysis._statistics.tails import critical_score
from hubbub_analysis._text.counting import count
from hubbub_analysis._text.search import share_with_evidence
from hubbub_analysis._text.showing import ShownStrings, strings_to_show
from hubbub_analysis._text.sketch import Sketch
from hubbub_analysis.figures import Interval, LeftOut
from hubbub_analysis.kinds.base import ComparedFigures, Design, Forecast, Json, Kind, Truth
from hubbub_analysis.kinds.listed import UNRECORDED, true_shares
from hubbub_analysis.listing import ItemShares, intervals, list_items, warn_if_forged
from hubbub_analysis.sample import Sample
from hubbub_analysis.shapes import Ranking
from hubbub_analysis.value_formats import TEXT
from hubbub_analysis.variables import Variable

DEFAULT_LENGTH = 24
_COUNTING = 0.25  # of the reports
_TYPICAL_SHARE = 0.01
# Fitted to `python -m benchmarks.text`: the evidence that finds four words in five, and the
# variance that a long tail of other strings adds to a cell.
_LIKELY_NATS = 85
_TAIL_VARIANCE = 0.0008**2


class TextKind(Kind[TextMetric, Ranking]):
    title = "Free text"
    value_format = TEXT
    schema_keys = ("max_length",)
    open_ended = True

    def read(self, fields: Fields) -> Json:
        return {"max_length": fields.integer("max_length", MIN_LENGTH, MAX_LENGTH, DEFAULT_LENGTH)}

    def design(self, keys: Json, odds: Fraction) -> Design:
        mechanism, variance = best_subset(CELLS + 1, 1, odds, _TYPICAL_SHARE)
        spread = _TYPICAL_SHARE * (1 - _TYPICAL_SHARE)
        variance = (variance + spread * (1 - _COUNTING)) / _COUNTING
        return Design({"mechanism": mechanism}, variance, spread)

    def forecast(self, metric: TextMetric, uploads: int, reports: float) -> Forecast:
        held, other = own = rates(metric.mechanism.subset)
        jump = metric.mechanism.rows / (reports * (held - other))
        noise = jump * (other * (1 - other) / (held - other) + 1 / CELLS) + _TAIL_VARIANCE
        smallest = min(share_with_evidence(_LIKELY_NATS / metric.spelling_rows, noise, jump), 1)
        counted = reports * _COUNTING
        sampling = smallest * (1 - smallest) * (1 - counted / uploads)
        extra_variance = _TAIL_VARIANCE / (metric.mechanism.rows * _COUNTING)
        std_error = math.sqrt((own.variance(smallest) + sampling) / counted + extra_variance)
        margin = critical_score(0.95) * std_error + 0.5 / (counted * (held - other))
        return Forecast(min(margin, 1), smallest_share=smallest)

    def shape(self, metric: TextMetric) -> Callable[..., Ranking]:
        return partial(
            Ranking,
            open_ended=True,
            max_length=metric.max_length,
            undiscovered=None,
            unrecorded=None,
        )

    def estimate(self, sample: Sample[TextMetric], answers: Sequence[Ranking]) -> None:
        for group, answer in enumerate(answers):
            _estimate_group(sample.of_groups(np.array([group])), answer)

    def compared(self, sample: Sample[TextMetric]) -> list[ComparedFigures]:
        names = sample.items or ()
        shares = count(Sketch(sample), list(map(sample.metric.hold, names)))
        return [ComparedFigures(names, shares.unbiased[0], lambda z: shares.bounds(z)[:, 0])]

    def true_figures(self, metric: TextMetric, held: Iterable[str | None]) -> Truth:
        return true_shares([("item", text) if text else UNRECORDED] for text in held)

    def variables(self, metric: TextMetric, answer: Ranking) -> list[Variable]:
        """Return a variable of the strings that were found. All others count as unrecorded."""
        values = (*(item.name for item in answer.items), None)
        return [Variable(metric.name, values, values)]

    def variable_value(self, metric: TextMetric, variable: Variable, held: str | None) -> object:
        return held

    def probes(self, metric: TextMetric) -> tuple[object, object, object]:
        return "z" * 300, "a", "語é\x1b" * 100

    def example(self, metric: TextMetric) -> object:
        return "example"


def _estimate_group(sample: Sample[TextMetric], answer: Ranking) -> None:
    sketch, critical = Sketch(sample), critical_score(sample.confidence)
    shown, unrecorded = strings_to_show(sketch), sketch.unrecorded()
    warn_if_forged([answer], unrecorded, shown.shares)
    listing = ItemShares(shown.names, shown.shares, own_crowds=False)
    list_items(sample, [answer], listing, np.clip(shown.shares.unbiased, 0, 1))
    (answer.unrecorded,) = intervals(unrecorded.unbiased, *unrecorded.bounds(critical))
    answer.undiscovered = _undiscovered(shown, unrecorded, critical)
    answer.left_out = [LeftOut(name, "too_few_devices", below) for name, below in shown.withheld]
    longest = sample.metric.max_length
    at = {name: position for position, name in enumerate(shown.names)}
    for item in answer.items:
        text = shown.texts[at[item.name]]
        item.low = max(item.low - float(shown.allowance[at[item.name]]), 0.0)
        item.counted_as = None if text == item.name else text
        item.cut = _may_be_cut(text, longest) or text != normalize(item.name, 2 * MAX_LENGTH)
    if any(item.cut and item.counted_as for item in answer.items):
        answer.warnings.append(
            f"Devices cut a string to {longest} bytes, so the share of a longer one is that of "
            "all the strings that start as it does."
        )


def _may_be_cut(text: str, longest: int) -> bool:
    """Whether there is no room for one more character as long as its longest."""
    return len((text + max(text)).encode()) > longest


def _undiscovered(shown: ShownStrings, unrecorded: Shares, critical: float) -> Interval:
    """The share that holds a string, but none of those listed.

    The errors add in squares, which overstates them a little, as a report that counts for one
    string is less likely to count for another. What selection adds does not average out.
    """
    distinct = list({text: at for at, text in enumerate(shown.texts)}.values())
    values = np.append(shown.shares.unbiased[0, distinct], unrecorded.unbiased)
    bounds = np.hstack(
        [shown.shares.bounds(critical)[:, 0, distinct], unrecorded.bounds(critical)[:, 0]]
    )
    over, under = np.linalg.norm(bounds - values, axis=1)
    rest = 1 - values.sum()
    figures = [rest, min(rest, 1) - under, max(rest, 0) + over + shown.allowance.sum()]
    return intervals(*np.reshape(figures, (3, 1, 1)))[0]

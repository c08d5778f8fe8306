"""Answers as measurements of the variables that stand for an app's metrics and segments."""

from collections.abc import Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

from hubbub.core.metrics.base import Metric
from hubbub_analysis.figures import Interval
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.shapes import AnyAnswer, Distribution, Itemized, Mean, Ranking
from hubbub_analysis.variables import Variable
from hubbub_lab.synthesis._errors import SynthesisError
from hubbub_lab.synthesis._estimates import AppEstimates
from hubbub_lab.synthesis._model import Measurement

MAX_VARIABLES = 1000
_ITEMS_KEPT = 100  # beyond these, an item of a set must be told from zero, or be in a joint


class MeasuredVariables(NamedTuple):
    """The variables of a synthetic device, and the noisy figures that are known about them."""

    variables: list[Variable]
    measurements: list[Measurement]

    @property
    def sizes(self) -> dict[str, int]:
        """Return the number of values of each variable, by its name."""
        return {variable.name: len(variable.values) for variable in self.variables}

    @property
    def relations(self) -> list[tuple[str, ...]]:
        """Return the groups of two or more variables that were measured together."""
        return list(dict.fromkeys(each.scope for each in self.measurements if each.scope[1:]))


def measure(estimates: AppEstimates) -> MeasuredVariables:
    """Turn an app's answers into variables and measurements. A variable with no estimate is left
    out. Raises `SynthesisError` if none is left, or too many.
    """
    metrics = estimates.plan.metrics
    variables = {variable.name: variable for variable in _variables(estimates)}
    measurements = list(_of_crowds(estimates, variables))
    # The answer of a part that is not sent alone only repeats those of its joints.
    repeated = {
        part.metric.name
        for name, answer in estimates.answers.items()
        for part in metrics[name].parts
        if not part.metric.sent and not answer.suppressed
    }
    for name, answer in estimates.answers.items():
        measurements += () if name in repeated else _of_answer(metrics[name], answer, variables)
    for (segment, name), groups in estimates.split.items():
        crowds = estimates.crowds[segment,]
        for position, ((value,), uploads) in enumerate(crowds.items()):
            if value in groups and len(crowds) > 1 and name not in repeated:
                share = uploads / sum(crowds.values())
                inner = _of_answer(metrics[name], groups[value], variables)
                measurements += (_within(it, variables[segment], position, share) for it in inner)
    measured = {name for each in measurements for name in each.scope}
    if not measured.difference(estimates.plan.segments):
        raise SynthesisError("No metric has an estimate that says what a single device might hold.")
    if len(measured) > MAX_VARIABLES:
        raise SynthesisError(
            f"With each item of a set as one, there are {len(measured):,} variables, and the limit "
            f"is {MAX_VARIABLES:,}. Leave out a large set with --without."
        )
    return MeasuredVariables(
        [each for name, each in variables.items() if name in measured], measurements
    )


def _variables(estimates: AppEstimates) -> Iterator[Variable]:
    for (segment, *others), crowds in estimates.crowds.items():
        if crowds and not others:
            values = [value for (value,) in crowds]
            yield Variable(segment, values, values)
    metrics = estimates.plan.metrics
    joined = {part.name for metric in metrics.values() for part in metric.parts}
    for name, answer in estimates.answers.items():
        ranked = enumerate(answer.items if isinstance(answer, Ranking) else ())
        kept = {None, *(item.name for rank, item in ranked if rank < _ITEMS_KEPT or item.is_seen)}
        for variable in kind_of(metrics[name]).variables(metrics[name], answer):
            if variable.item in kept or variable.name in joined:
                yield variable


def _of_crowds(estimates: AppEstimates, variables: Mapping[str, Variable]) -> Iterator[Measurement]:
    """Yield each segment value's share of the uploads. These are counted, so their error is 0."""
    for scope, crowds in estimates.crowds.items():
        for values, uploads in crowds.items():
            if (cell := _cell(variables, dict(zip(scope, values, strict=True)))) is not None:
                total = sum(estimates.crowds[scope[:1]].values())
                yield Measurement(scope, [cell], [1], uploads / total, 0)


def _of_answer(
    metric: Metric, answer: AnyAnswer, variables: Mapping[str, Variable]
) -> Iterator[Measurement]:
    if answer.suppressed:
        return
    if isinstance(answer, Mean) and answer.mean and not answer.reason:
        span, levels = answer.max - answer.min, variables[metric.name].values
        weights = [(level - answer.min) / span for level in levels]
        value, error = (answer.mean.value - answer.min) / span, _error(answer, answer.mean) / span
        yield Measurement((metric.name,), range(len(levels)), weights, value, error)
    if not isinstance(answer, Itemized) or not answer.items:
        return
    kind = kind_of(metric)
    shares = [(kind.item_values(metric, it), it.unbiased, it.std_error) for it in answer.items]
    rest = answer.unrecorded if isinstance(answer, Ranking | Distribution) else None
    if metric.items and isinstance(rest, Interval):
        error = max(_error(answer, rest), min(item.std_error for item in answer.items))
        shares.append(({metric.name: None}, rest.value, error))
    for values, share, error in shares:
        if (cell := _cell(variables, values)) is not None:
            yield Measurement(tuple(values), [cell], [1], share, error)


def _cell(variables: Mapping[str, Variable], values: Mapping[str, str | None]) -> int | None:
    """Return the index of these values in the flattened table over their variables. It is None if a
    variable or a value was left out, or exists only in an earlier release.
    """
    cell = 0
    for name, value in values.items():
        known: Sequence[object] = variables[name].values if name in variables else ()
        if value not in known:
            return None
        cell = cell * len(known) + known.index(value)
    return cell


def _error(answer: AnyAnswer, interval: Interval) -> float:
    """Return the standard error that an interval implies: half its width over its normal score."""
    return (interval.high - interval.low) / 2 / NormalDist().inv_cdf(0.5 + answer.confidence / 2)


def _within(inner: Measurement, segment: Variable, position: int, share: float) -> Measurement:
    """Turn a measurement of one segment value's devices into a measurement of all devices.

    P(x and segment) = P(x given segment) * `share`. The share is exact, so the error scales alike.
    """
    cells = [cell * len(segment.values) + position for cell in inner.cells]
    scope = (*inner.scope, segment.name)
    return Measurement(scope, cells, inner.weights, inner.value * share, inner.error * share)

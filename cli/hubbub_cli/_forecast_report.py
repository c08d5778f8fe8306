"""What `hubbub plan --devices` prints: the accuracy to expect, beside that of other budgets."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from hubbub import Plan
from hubbub.core.describe import rounded_up
from hubbub.core.metrics.base import Metric
from hubbub.core.periods import PERIODS
from hubbub_analysis.alternatives import Alternative, other_budgets
from hubbub_analysis.batches import implied_batches
from hubbub_analysis.fleet import Fleet
from hubbub_analysis.forecast import (
    expected_reports,
    findable_rise,
    forecast,
    lacks_newcomers,
    needs_newcomers,
    own_periods,
    variants,
)
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.schema import MetricSchema, Schema
from hubbub_analysis.words import counted, listed
from hubbub_cli._columns import columns, paragraph
from hubbub_cli._plan_report import cost_of_a_year

_MONTHS = (1, 3, 12)
_BASELINES = (0.02, 0.2)  # a rare event such as a crash, and a common feature


class Outlook(NamedTuple):
    """What the maker asked to have forecast."""

    devices: int  # in each of a metric's periods
    new_share: float | None
    periods: int | None  # of the app's; by default one period, a month, a quarter and a year

    def fleets(self, plan: Plan, metric: Metric) -> list[Fleet]:
        """Return the fleet over each stretch of time for which the metric is forecast."""
        if self.periods:
            counts = [own_periods(metric.period, self.periods, plan.period)]
        else:
            counts = sorted({1, *(own_periods(metric.period, each, "month") for each in _MONTHS)})
        return [Fleet(self.devices, count, self.new_share) for count in counts]


def accuracy_lines(schema: Schema, plan: Plan, outlook: Outlook) -> list[str]:
    """Return a table of what each metric will tell, one of other budgets, and notes on both."""
    rises = [f"Rise from {share:.0%}" for share in _BASELINES]
    rows = [["Metric", "Over", "Reports", "Margin (95%)", "Smallest share", *rises]]
    notes: list[str] = []
    for metric in schema.metrics:
        fleets = outlook.fleets(plan, plan.metrics[metric.name])
        rows += _metric_rows(plan, metric, fleets)
        notes += _metric_notes(plan, metric.name, fleets[0])
    notes += _notes(plan, outlook, has_variants=any(row[0].startswith(" ") for row in rows))
    return [
        f"With {devices_in_words(plan, outlook.devices)}:",
        *columns(_without_empty_columns(rows), left=2),
        *_budget_lines(schema, plan, outlook),
        *(line for note in notes for line in ["", *paragraph(note)]),
    ]


def devices_in_words(plan: Plan, devices: int) -> str:
    """Return words such as "10,000 devices in each month"."""
    periods = " or ".join(each for each in PERIODS if each in plan.metric_periods)
    return f"{counted(devices, 'device')} in each {periods}"


def _without_empty_columns(rows: list[list[str]]) -> list[tuple[str, ...]]:
    filled = (column for column in zip(*rows, strict=True) if any(column[1:]))
    return list(zip(*filled, strict=True))


def _metric_rows(plan: Plan, metric: MetricSchema, fleets: list[Fleet]) -> Iterator[list[str]]:
    name, first = metric.name, fleets[0]
    for fleet in fleets:
        rises = [findable_rise(plan, name, fleet, share) for share in _BASELINES]
        yield [
            name if fleet is first else "",
            counted(fleet.periods, metric.period),
            f"{expected_reports(plan, name, fleet):,.0f}",
            *_cells(forecast(plan, name, fleet)),
            *(_share(each, "to ") for each in rises),
        ]
    span, planned = counted(first.periods, metric.period), forecast(plan, name, first)
    for line, variant in variants(metric).items():
        expected = forecast(plan, name, first, variant)
        if expected.margin < planned.margin:
            yield [f"  with {line}", span, "", *_cells(expected), *[""] * len(_BASELINES)]


def _budget_lines(schema: Schema, plan: Plan, outlook: Outlook) -> list[str]:
    """Compare budgets by the least exact metric that most of them can carry."""
    choices = [Alternative("as planned", plan), *other_budgets(schema)]

    def rank(metric: Metric) -> tuple[int, bool, float]:
        expected = forecast(plan, metric.name, outlook.fleets(plan, metric)[0])
        carriers = sum(metric.name in each.plan.metrics for each in choices)
        return carriers, expected.is_share, expected.margin

    metric = max(plan.metrics.values(), key=rank)
    fleets = outlook.fleets(plan, metric)
    rows = [["Budget", "A year costs", *(counted(each.periods, metric.period) for each in fleets)]]
    rows += [
        [
            each.words,
            rounded_up(cost_of_a_year(each.plan)),
            *(_margin(forecast(each.plan, metric.name, fleet)) for fleet in fleets),
        ]
        for each in choices
        if metric.name in each.plan.metrics
    ]
    if len(rows) == 2:
        return []
    return ["", f"The margin of {metric.name} under other budgets:", *columns(rows)]


def _metric_notes(plan: Plan, name: str, fleet: Fleet) -> Iterator[str]:
    yield from (f"{name}: {note}" for note in forecast(plan, name, fleet).notes)
    if expected_reports(plan, name, fleet) < plan.min_crowd:
        yield f"{name}: nothing is shown from fewer than {plan.min_crowd:,} reports."


def _notes(plan: Plan, outlook: Outlook, has_variants: bool) -> Iterator[str]:
    metrics = plan.metrics.values()
    lacking = [each for each in metrics if lacks_newcomers(plan, each)]
    newcomers = [each for each in metrics if needs_newcomers(each) and each not in lacking]
    yield "The smallest share is the least that is likely to be told from zero or, for text, found."
    if len(lacking) < len(metrics):
        is_all = len(newcomers) == len(metrics)
        lead = "It" if is_all else f"For {listed(each.name for each in newcomers)} it"
        yield (
            "A rise is the least change between two releases that is likely to be called real, if "
            "each release has that much time and all the devices."
            + (f" {lead} is judged on new devices alone." if newcomers else "")
        )
    if lacking:
        needs = (
            'count_devices = true, and "devices" in split_by' if plan.secure else "count_devices"
        )
        yield (
            f"No change between releases can be called real for {listed(m.name for m in lacking)}. "
            f"That is judged on new devices alone, and keeping them apart needs {needs}."
        )
    if newcomers or (plan.budget and plan.budget.new_answer):
        metric = (newcomers or list(plan.metrics.values()))[0]
        new = Fleet(outlook.devices, 1, outlook.new_share).share_new(metric.period)
        fix = " Give your own share with --new." if outlook.new_share is None else ""
        yield f"This takes {100 * new:g}% of a {metric.period}'s devices to be new.{fix}"
    if plan.secure:
        batches = implied_batches(plan)
        yield (
            "Local mode trusts nobody. Secure mode adds noise to each batch. This forecast is for "
            f"one release, with {batches:,} batch{'es' * (batches > 1)} in each period. Four "
            "releases in use at once double its margins."
        )
    else:
        yield (
            "Secure mode needs a partner. Its margins are for one release and split_by = []. Four "
            "times the devices halves a margin in local mode, and quarters it in secure mode."
        )
    if has_variants:
        yield (
            "A lower max_items cuts larger sets, which understates use. `hubbub simulate` finds "
            "the best one for your data."
        )
    if len(plan.metric_periods) > 1:
        guess = "" if plan.secure else " How often metrics are due together is a guess."
        yield (
            "A longer period has more devices than a shorter one, so its margins will be lower "
            f"than these.{guess} A budget in local mode needs all metrics to have one period."
        )


def _cells(expected: Forecast) -> tuple[str, str]:
    return _margin(expected), _share(expected.smallest_share)


def _margin(expected: Forecast) -> str:
    if expected.is_share:
        return f"+/- {_two_digits(100 * expected.margin)} points"
    return f"+/- {_two_digits(expected.margin)}"


def _share(share: float | None, lead: str = "") -> str:
    if share is None:
        return ""
    if share >= 1:
        return "none yet"
    # Two digits would show a rise from 20% to 20.4% as none.
    return f"{lead}{math.ceil(1000 * share) / 10:.1f}%" if lead else f"{_two_digits(100 * share)}%"


def _two_digits(number: float) -> str:
    places = 1 - math.floor(math.log10(number))
    return f"{round(number, places):,.{max(places, 0)}f}"

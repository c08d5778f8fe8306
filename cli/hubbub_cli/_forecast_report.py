"""What `hubbub plan --devices` prints: the accuracy to expect, in both trust modes."""

import math
from collections.abc import Iterator

from hubbub import Plan
from hubbub_analysis.batches import implied_batches
from hubbub_analysis.forecast import expected_reports, forecast, own_periods, variant_forecasts
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.planner import in_other_mode
from hubbub_analysis.schema import Schema
from hubbub_analysis.words import counted
from hubbub_cli._columns import columns, paragraph


def accuracy_lines(schema: Schema, plan: Plan, devices: int, periods: int) -> list[str]:
    """Return a table of each metric's expected margin, with notes, for `devices` devices in each of
    `periods` periods.
    """
    other = in_other_mode(schema)
    beside = "In local mode" if plan.secure else "In secure mode"
    rows = [["Metric", "Type", "Over", "Reports", "Margin (95%)", "Smallest share", beside]]
    notes = []
    for metric in schema.metrics:
        name, own = metric.name, own_periods(plan, metric.name, periods)
        uploads = devices * own
        reports, expected = (
            expected_reports(plan, name, uploads),
            forecast(plan, name, uploads, own),
        )
        others = "stays local" if plan.metrics[name].stays_local else "can't be sent"
        if other and name in other.metrics:
            others = _margin(forecast(other, name, uploads, own))
        span = counted(own, metric.period)
        rows.append([name, metric.type, span, f"{reports:,.0f}", *_cells(expected), others])
        rows += [
            [f"  with {line}", "", "", "", *_cells(variant), ""]
            for line, variant in variant_forecasts(plan, metric, uploads, own).items()
        ]
        notes += [f"{name}: {note}" for note in expected.notes]
        if reports < plan.min_crowd:
            notes.append(f"{name}: nothing is shown from fewer than {plan.min_crowd:,} reports.")
    notes += _notes(plan, has_variants=len(rows) > 1 + len(plan.metrics))
    lines = [f"With {counted(devices, 'device')} in each period:", *columns(rows, left=3), ""]
    return lines + [line for note in notes for line in paragraph(note)]


def _notes(plan: Plan, has_variants: bool) -> Iterator[str]:
    yield (
        "The smallest share is the least that is likely to be told from zero or, for text, found. "
        "Four times the periods halves a margin. Four times the devices halves it in local mode, "
        "and quarters it in secure mode."
    )
    batches = implied_batches(plan)
    split = f", with {batches:,} batches a period" if batches > 1 else ""
    lead = "Local mode trusts nobody." if plan.secure else "Secure mode needs a partner."
    yield (
        f"The last column is the margin at the same epsilon. {lead} Secure mode adds noise to each "
        "batch, which is one for each release, combination of segments and, with count_devices, "
        f"new or returning. This forecast is for one release{split}."
    )
    if has_variants:
        yield (
            "A lower max_items cuts larger sets, which understates use. `hubbub simulate` finds "
            "the best one for your data."
        )
    if plan.metric_periods != {plan.period}:
        guess = "" if plan.secure else " How often metrics are due together is a guess."
        yield (
            f"A longer period has more devices than a {plan.period} has, so its margins will be "
            f"lower.{guess}"
        )


def _cells(expected: Forecast) -> tuple[str, str]:
    return _margin(expected), _smallest(expected)


def _margin(forecast: Forecast) -> str:
    if forecast.is_share:
        return f"+/- {_two_digits(100 * forecast.margin)} points"
    return f"+/- {_two_digits(forecast.margin)}"


def _smallest(forecast: Forecast) -> str:
    share = forecast.smallest_share
    if share is None:
        return ""
    return "none yet" if share >= 1 else f"{_two_digits(100 * share)}%"


def _two_digits(number: float) -> str:
    places = 1 - math.floor(math.log10(number))
    return f"{round(number, places):,.{max(places, 0)}f}"

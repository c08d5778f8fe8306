"""What `hubbub plan` prints: the budget, the privacy loss over time, and the accuracy to expect."""

import math
from collections.abc import Sequence

from hubbub import Plan
from hubbub.core.composition import advanced_epsilon, optimal_epsilon, renyi_epsilon
from hubbub_analysis.forecast import Outlook
from hubbub_analysis.kinds.base import Forecast
from hubbub_analysis.selection import release_name
from hubbub_analysis.words import counted
from hubbub_cli._columns import columns, paragraph

_DELTA = 1e-6
_SPANS = {
    "hour": {"a week": 168, "a month": 720, "a year": 8760},
    "day": {"a week": 7, "a month": 30, "a year": 365},
    "week": {"a week": 1, "a month": 5, "a year": 53},
    "month": {"a week": 1, "a month": 1, "a year": 12},
}


def _tenths_up(number: float) -> float:
    """Rounded so as not to flatter the privacy, beyond the last bits of a float."""
    return math.ceil(round(10 * number, 6)) / 10


def budget_lines(plan: Plan) -> list[str]:
    count, total = plan.metrics_per_upload, len(plan.metrics)
    if count < total:
        carried = f"{count} of the {total} metrics, drawn at random"
    else:
        carried = "its one metric" if total == 1 else f"all {total} metrics"
    return paragraph(
        f"Plan {release_name(plan)} of {plan.app}: one upload each {plan.period}, with {carried}."
    )


def privacy_lines(plan: Plan) -> list[str]:
    odds = math.exp(plan.epsilon)
    ratio = f"{odds:,.0f}" if odds >= 100 else f"{odds:.3g}"
    surest = _tenths_up(100 * odds / (1 + odds))
    lines = paragraph(
        f"Epsilon {plan.epsilon:g}: whatever a device recorded, its upload is at most about "
        f"{ratio} times as likely as if it had recorded anything else. Someone who would have "
        f"guessed 50:50 what it did in that {plan.period} can become at most {surest:g}% sure."
    )
    rows = [["After", "Uploads", "Added up", "Optimal*", "Advanced*", "Renyi*"]]
    most = math.floor((plan.lifetime_epsilon or 1e9) / plan.epsilon + 1e-9)
    for span, periods in _SPANS[plan.period].items():
        periods = min(periods, most)
        losses = (
            periods * plan.epsilon,
            optimal_epsilon({plan.epsilon: periods}, _DELTA),
            advanced_epsilon(plan.epsilon, periods, _DELTA),
            renyi_epsilon(plan.epsilon, periods, _DELTA),
        )
        rows.append([span, f"{periods:,}", *(f"{_tenths_up(loss):,.1f}" for loss in losses)])
    lines += ["", f"Epsilon adds up for a device that is used every {plan.period}:", *columns(rows)]
    lines.append("  * Except with a chance of one in a million. All four hold, so the lowest does.")
    if plan.lifetime_epsilon:
        lines.append(f"  lifetime_epsilon stops a device after {most:,} uploads.")
    return lines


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


def accuracy_lines(
    plan: Plan, outlooks: Sequence[Outlook], devices: int, periods: int
) -> list[str]:
    span = f"one {plan.period}" if periods == 1 else f"{periods:,} {plan.period}s"
    rows = [["Metric", "Type", "Reports", "Margin (95%)", "Smallest share"]]
    notes = []
    for name, reports, forecast, with_caps in outlooks:
        kind = plan.metrics[name].type
        rows.append([name, kind, f"{reports:,.0f}", _margin(forecast), _smallest(forecast)])
        rows += [
            [f"  with max_items = {cap}", "", "", _margin(capped), _smallest(capped)]
            for cap, capped in with_caps.items()
        ]
        notes += [f"{name}: {note}" for note in forecast.notes]
        if reports < plan.min_crowd:
            notes.append(f"{name}: nothing is shown from fewer than {plan.min_crowd:,} reports.")
    notes.append(
        "The smallest share is the least that is likely to be told from zero or, for text, found. "
        "Four times the devices or periods halves a margin."
    )
    if any(outlook.with_caps for outlook in outlooks):
        notes.append(
            "A lower max_items cuts larger sets, which understates use. `hubbub simulate` finds "
            "the best one for your data."
        )
    lines = [
        f"With {counted(devices, 'device')} over {span}:",
        *columns(rows, left=2),
        "",
    ]
    return lines + [line for note in notes for line in paragraph(note)]

"""What `hubbub plan` prints: the budget, and the privacy loss over time."""

import math

from hubbub import Plan
from hubbub.core.composition import advanced_epsilon, optimal_epsilon, renyi_epsilon
from hubbub.core.describe import rounded_up
from hubbub.core.draws import Draw, in_order
from hubbub.core.loss import USUAL_DELTA
from hubbub.core.periods import MOST_IN_A_YEAR
from hubbub.core.terms import spending_uploads
from hubbub_cli._columns import columns, paragraph

# The most periods of each kind that a stretch of time has.
SPANS = {
    "a week": {"hour": 168, "day": 7, "week": 1, "month": 1},
    "a month": {"hour": 720, "day": 30, "week": 5, "month": 1},
    "a year": MOST_IN_A_YEAR,
}


def _up(number: float, places: int = 1) -> float:
    """Round up, so that a privacy loss is never understated. Floating-point error is ignored."""
    return math.ceil(round(10.0**places * number, 6)) / 10.0**places


def budget_lines(plan: Plan) -> list[str]:
    """Return the lines that say when a device uploads, and how many metrics an upload carries."""
    when = "sent early" if plan.send == "early" else "sent after it"
    lead = f"Plan {plan.release} of {plan.app}: one upload each {plan.period}, {when}"
    if len(plan.draws) == 1:
        return paragraph(f"{lead}, with {_carried(*plan.draws.values())}.")
    rows = [
        [f"{' and '.join(in_order(due)) or 'nothing'} due:", _carried(draw)]
        for due, draw in plan.draws.items()
    ]
    lead += ". A longer period is due in a device's first upload in it."
    return [*paragraph(lead), *columns(rows, left=2)]


def _carried(draw: Draw) -> str:
    total = len(draw.indexes)
    if draw.count < total:
        return f"{draw.count} of {total} metrics, drawn at random"
    return {0: "no metric, and no loss", 1: "its one metric"}.get(total, f"all {total} metrics")


def privacy_lines(plan: Plan) -> list[str]:
    """Return the lines that explain a local plan's epsilon, and how it adds up over time."""
    lines = paragraph(
        f"Epsilon {plan.epsilon:g}: whatever a device recorded, its upload is at most "
        f"{rounded_up(math.exp(plan.epsilon))} times as likely as if it had recorded anything "
        f"else. Someone who would have guessed 50:50 what it held can become at most "
        f"{_surest(plan.epsilon)} sure."
    )
    rows = [["After", "Uploads", "Added up", "Optimal*", "Advanced*", "Renyi*"]]
    most = math.floor((plan.lifetime_epsilon or 1e9) / plan.epsilon + 1e-9)
    for span, periods in SPANS.items():
        uploads = min(spending_uploads(plan, periods), most)
        losses = (
            uploads * plan.epsilon,
            optimal_epsilon({plan.epsilon: uploads}, USUAL_DELTA),
            advanced_epsilon(plan.epsilon, uploads, USUAL_DELTA),
            renyi_epsilon(plan.epsilon, uploads, USUAL_DELTA),
        )
        rows.append([span, f"{uploads:,}", *(f"{_up(loss):,.1f}" for loss in losses)])
    lines += ["", f"Epsilon adds up for a device that is used every {plan.period}:", *columns(rows)]
    lines.append("  * Except with a chance of one in a million. All four hold, so the lowest does.")
    if plan.lifetime_epsilon:
        lines.append(f"  lifetime_epsilon stops a device after {most:,} uploads.")
    return lines


def _surest(epsilon: float) -> str:
    """Return how sure one upload can make someone who started at 50:50, as a percentage.

    By Bayes' rule that is e**epsilon / (1 + e**epsilon). It gets enough decimals to stay below 100.
    """
    doubt = 100 / (1 + math.exp(epsilon))
    places = max(1, -math.floor(math.log10(doubt)))
    return f"{_up(100 - doubt, places):.15g}%"

"""What `hubbub plan` prints: what a year and an answer cost, and what an upload carries."""

import math
import unicodedata
from collections.abc import Iterator

from hubbub import Plan
from hubbub.core.composition import optimal_epsilon
from hubbub.core.describe import rounded_up
from hubbub.core.draws import Draw, in_order
from hubbub.core.following import CHECK_INS
from hubbub.core.loss import USUAL_DELTA
from hubbub.core.periods import MOST_IN_12_MONTHS, MOST_IN_A_YEAR, PERIODS
from hubbub.core.terms import epsilon_over, spending_uploads
from hubbub.core.yearly import YearlyBudget
from hubbub_analysis.alternatives import margin_with_usual_cap
from hubbub_analysis.caps import USUAL_CAP
from hubbub_analysis.schema import Schema
from hubbub_analysis.words import counted, listed
from hubbub_cli._columns import columns, paragraph

_WORTH_SAYING = 0.9  # optimal composition's loss, to that of simple addition


def _up(number: float, places: int = 1) -> float:
    """Round up, so that a privacy loss is never understated. Floating-point error is ignored."""
    return math.ceil(round(10.0**places * number, 6)) / 10.0**places


def upload_lines(plan: Plan) -> list[str]:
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


def following_lines(schema: Schema, plan: Plan) -> list[str]:
    """Return the lines that name the followed metrics, and each set among them that needs a cap."""
    followed = [metric for metric in schema.metrics if metric.followed]
    if not followed:
        return []
    lines = paragraph(
        f"Followed through their period, in up to {CHECK_INS} check-ins at no further loss: "
        f"{listed(metric.name for metric in followed)}."
    )
    for metric in followed:
        if ratio := margin_with_usual_cap(plan, metric):
            lines += paragraph(
                f"{metric.name} needs a cap, as its noise grows with the number of items that a "
                f"device may name. Add max_items = {USUAL_CAP} to make its margin {1 - ratio:.0%} "
                f"smaller. Only a device's first {USUAL_CAP} items in a {metric.period} then count."
            )
    return lines


def odd_space_lines(schema: Schema) -> Iterator[str]:
    """Yield a warning for each metric that lists an item with a space that only looks ordinary."""
    for metric in schema.metrics:
        items = (item for item in metric.keys.get("items", ()) if not item.isascii())
        odd = ((item, c) for item in items for c in item if c.isspace() and not c.isascii())
        if found := next(odd, None):
            item, name = found[0], unicodedata.name(found[1], "special space").lower()
            yield from paragraph(
                f"Warning: the item {item!r} of {metric.name} has a {name}, so a value with an "
                "ordinary space won't count as it. If it was pasted, type it anew."
            )


def cost_of_a_year(plan: Plan) -> float:
    """Return the most epsilon that a device loses in a year."""
    budget = plan.budget
    if budget and budget.answers:
        year = budget.answers * plan.epsilon
    elif budget:
        year = min(epsilon_over(plan, MOST_IN_12_MONTHS), budget.epsilon)
    else:
        year = epsilon_over(plan, MOST_IN_A_YEAR)
    return min(year, plan.lifetime_epsilon or math.inf)


def year_in_words(plan: Plan) -> str:
    """Return a sentence that says what a year costs a device, and whether a budget limits that."""
    cost = rounded_up(cost_of_a_year(plan))
    if plan.budget:
        return f"A year costs a device at most epsilon {cost}."
    period = min(plan.metric_periods, key=PERIODS.index)
    return (
        f"A year costs epsilon {cost} for a device that is used every {period}, as there is no "
        "budget. Add yearly_epsilon to set one."
    )


def privacy_lines(plan: Plan) -> list[str]:
    """Return the lines that say what a year costs in local mode, and what one answer gives away."""
    often = _turns_in_words(plan, plan.budget) if plan.budget else _sum_in_words(plan)
    if plan.lifetime_epsilon:
        often += f" lifetime_epsilon stops it after {counted(_answers_for_life(plan), 'answer')}."
    return paragraph(f"{year_in_words(plan)} {often}") + paragraph(
        f"One answer costs epsilon {plan.epsilon:g}: whatever a device recorded, its answer is at "
        f"most {rounded_up(math.exp(plan.epsilon))} times as likely as if it had recorded anything "
        f"else. Someone who would have guessed 50:50 what it held can become at most "
        f"{_surest(plan.epsilon)} sure."
    )


def _turns_in_words(plan: Plan, budget: YearlyBudget) -> str:
    [period] = plan.metric_periods
    if budget.every == 1:
        return f"It answers in every {period} in which it runs."
    first = f"in its first {period}, and then " if budget.new_answer else ""
    return (
        f"It gives at most {counted(budget.answers or 0, 'answer')} in any twelve months: "
        f"{first}in one {period} out of {budget.every:,}. Its other uploads carry no answer and "
        "spend nothing."
    )


def _sum_in_words(plan: Plan) -> str:
    """Say how many answers add up to a year's cost, and the tighter bound where that is lower."""
    answers = spending_uploads(plan, MOST_IN_A_YEAR)
    if plan.lifetime_epsilon:
        answers = min(answers, _answers_for_life(plan))
    words = f"That device gives {counted(answers, 'answer')} in the year."
    optimal = optimal_epsilon({plan.epsilon: answers}, USUAL_DELTA)
    if optimal > _WORTH_SAYING * answers * plan.epsilon:
        return words
    return f"{words} Except with a chance of one in a million, they cost {rounded_up(optimal)}."


def _answers_for_life(plan: Plan) -> int:
    return math.floor(round((plan.lifetime_epsilon or 0) / plan.epsilon, 9))


def _surest(epsilon: float) -> str:
    """Return how sure one upload can make someone who started at 50:50, as a percentage.

    By Bayes' rule that is e**epsilon / (1 + e**epsilon). It gets enough decimals to stay below 100.
    """
    doubt = 100 / (1 + math.exp(epsilon))
    places = max(1, -math.floor(math.log10(doubt)))
    return f"{_up(100 - doubt, places):.15g}%"

"""A plan in the six lines of a consent prompt, in words that a person can weigh."""

from __future__ import annotations

import math

from hubbub.core.periods import MOST_IN_12_MONTHS
from hubbub.core.terminal import printable
from hubbub.core.terms import spending_uploads

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan

_WIDTH = 78
_REFUSE = "set DO_NOT_TRACK=1"


def describe_short(plan: Plan, refuse: str | None = None) -> str:
    """Return what is sent, to whom, how often, how private it is, and how to refuse.

    `refuse` ends the sentence "To refuse, ...". Only a long name or address makes a line wider than
    a terminal.
    """
    topics = [_topic(metric) for metric in plan.metrics.values() if not metric.parts]
    clear = ["when it runs", "its release", *(["install age"] if plan.count_devices else [])]
    more = f" More: {plan.privacy_url}" if plan.privacy_url else ""
    lines = [
        f"{plan.app} would send usage statistics to {recipient_of(plan)}, with no name or id.",
        _within_line("What: ", topics, "; "),
        *_promise(plan),
        _within_line("Not hidden: ", [*clear, "IP address", *plan.segments], ", ", len(clear) + 1),
        f"To refuse, {refuse or _REFUSE}.{more}",
    ]
    return "\n".join(map(printable, lines))


def recipient_of(plan: Plan) -> str:
    """Return whom the uploads go to, in words."""
    return plan.recipient or "its makers"


def answers_in_a_year(plan: Plan) -> int:
    """Return the most uploads that start an answer in twelve calendar months."""
    answers = spending_uploads(plan, MOST_IN_12_MONTHS)
    if plan.budget and plan.budget.answers:
        answers = min(answers, plan.budget.answers)
    if plan.lifetime_epsilon and not plan.secure:
        answers = min(answers, math.floor(round(plan.lifetime_epsilon / plan.epsilon, 9)))
    return answers


def times(count: int) -> str:
    """Return "once", "twice" or a number of times."""
    return {1: "once", 2: "twice"}.get(count, f"{count:,} times")


def certainty(epsilon: float) -> str:
    """Return how sure one answer can make someone who guessed 50:50, which is R / (R + 1) for odds
    R. It has as many digits as it takes to show the doubt that remains.
    """
    doubt = 100 / (math.exp(epsilon) + 1)
    return f"{100 - doubt:.{max(0, -math.floor(math.log10(doubt)))}f}%"


def _promise(plan: Plan) -> list[str]:
    often, count = f"At most {times(answers_in_a_year(plan))} a year", _most_things(plan)
    things = "one thing" if count == 1 else f"{count:,} things"
    sure = f"someone who guessed 50:50 at most {certainty(plan.protection.epsilon)} sure"
    if plan.secure:
        return [
            f"{often} this installation may add {things} to noisy totals.",
            f"Each time, that can make {sure}, unless {recipient_of(plan)} and "
            f"{plan.secure.partner.name} collude.",
        ]
    return [
        f"{often} this installation may name {things} that you did.",
        f"Randomized, each can make {sure}.",
    ]


def _most_things(plan: Plan) -> int:
    """Return the most things that one answer can hold."""
    things = [_things_in(metric, plan) for metric in plan.metrics.values()]
    return max(
        sum(sorted((things[at] for at in draw.indexes), reverse=True)[: draw.count])
        for draw in plan.draws.values()
    )


def _things_in(metric: Metric, plan: Plan) -> int:
    alphabet = metric.alphabet
    if alphabet.followed and plan.secure:
        return alphabet.members - (alphabet.members < alphabet.size)  # less "more than the cap"
    if alphabet.followed or alphabet.ordered:  # a token, a number or a vector
        return 1
    return len(metric.parts) or alphabet.members


def _topic(metric: Metric) -> str:
    return printable(" ".join(metric.description.split())).rstrip(".") or metric.name


def _within_line(lead: str, names: Sequence[str], comma: str, least: int = 1) -> str:
    """Return as many of the names as fit a line, but at least `least`, and count the rest."""
    for count in range(len(names), least - 1, -1):
        more = f" and {len(names) - count} more" if count < len(names) else ""
        line = f"{lead}{comma.join(names[:count])}{more}."
        if len(line) <= _WIDTH + 1:
            return line
    room = _WIDTH - len(more)
    return f"{line[: room - 3]}...{more}" if least == 1 else line

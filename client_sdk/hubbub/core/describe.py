"""A plan in plain words, for a privacy page.

It says only what the device itself ensures. A server's rules, such as `min_crowd`, are no promise.
"""

from __future__ import annotations

import math
import textwrap

from hubbub.core.consent_text import answers_in_a_year, certainty, recipient_of, times
from hubbub.core.draws import in_order
from hubbub.core.following import CHECK_INS
from hubbub.core.marks import AGES, COUNTED_PERIODS
from hubbub.core.periods import MOST_IN_366_DAYS, periods_over
from hubbub.core.terminal import printable
from hubbub.core.terms import epsilon_over

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence

    from hubbub.core.metrics.base import Metric
    from hubbub.core.plan import Plan
    from hubbub.core.secure.trust import Secure

_WIDTH = 78


def describe(plan: Plan) -> str:
    """Return plain text for a privacy page: what the plan collects, and what it promises."""
    hiding = _split(plan, plan.secure) if plan.secure else [_randomized(plan)]
    parts = [
        _wrap(_sending(plan)),
        "\n".join(_bullet(_question(plan, metric)) for metric in plan.metrics.values()),
        *map(_wrap, (*hiding, *_following(plan), *_carrying(plan), *_over_time(plan))),
        "Not hidden:\n" + "\n".join(map(_bullet, _not_hidden(plan))),
        "An upload holds no name, account or device identifier.",
    ]
    if plan.privacy_url:
        parts.append(_wrap(f"More: {plan.privacy_url}"))
    return "\n\n".join(parts)


def rounded_up(number: float) -> str:
    """Return a loss or odds in about three digits, never less than it is."""
    scale = 1 if number >= 10 else 100
    return f"{math.ceil(round(number * scale, 9)) / scale:,.15g}"


def _sending(plan: Plan) -> str:
    total = sum(metric.sent for metric in plan.metrics.values())
    drawn = plan.metrics_per_upload
    if plan.metric_periods != {plan.period}:
        answers = "answers those of these questions that are due"
        if drawn < total:
            answers += f", but at most {drawn}, picked at random"
    elif drawn < total:
        answers = f"answers {drawn} of these {total} questions, picked at random"
    else:
        answers = "answers this question" if total == 1 else f"answers these {total} questions"
    former = f" (formerly {', '.join(plan.formerly)})" if plan.formerly else ""
    return (
        f"{plan.app}{former} sends {recipient_of(plan)} one upload of usage statistics for each "
        f"{plan.period} in which it runs. An upload {answers}:"
    )


def _question(plan: Plan, metric: Metric) -> str:
    description = " ".join(metric.description.split())
    clauses = [metric.question()]
    if not metric.sent:
        clauses.append(
            "sent only within " + _listed([each.name for each in plan.joints_of(metric)])
        )
    if metric.sticky:
        clauses.append("remembered on your device until it changes")
    if metric.followed:
        clauses.append(f"followed through each {metric.period}")
    elif plan.metric_periods != {plan.period}:
        clauses.append(f"due once {'an' if metric.period == 'hour' else 'a'} {metric.period}")
    title = f"{metric.name} ({description})" if description else metric.name
    return f"{title}: {'; '.join(clauses)}"


def _randomized(plan: Plan) -> str:
    when = "" if plan.send == "early" else f" in one {plan.period}"
    return (
        "Your answers are randomized on your device before they are sent, so any of them may be "
        f"false. Whatever you did{when}, an answer is at most {rounded_up(math.exp(plan.epsilon))} "
        "times as likely as if you had done anything else (local differential privacy, epsilon "
        f"{plan.epsilon:g}). So it can make someone who guessed 50:50 about "
        f"{certainty(plan.epsilon)} sure, and no surer."
    )


def _split(plan: Plan, secure: Secure) -> Iterator[str]:
    partner = secure.partner
    yield (
        "Your device splits its answers into two shares, each of which is random by itself. One is "
        f"for {recipient_of(plan)}. The other is encrypted for a partner, {partner.name}. Each "
        "adds up many devices' shares and adds noise, and only then are the totals put together."
    )
    yield (
        "If the two worked together against you, they could read your answers. While either is "
        "honest, whatever one upload says, the chance of any totals is at most "
        f"{rounded_up(math.exp(plan.epsilon))} times what it would be if the upload had said "
        f"anything else, plus 1 in {math.floor(round(1 / secure.delta, 3)):,} (differential "
        f"privacy, epsilon {plan.epsilon:g}, delta {secure.delta:g})."
    )
    metrics = enumerate(plan.metrics.values())
    if local := [metric.name for at, metric in metrics if metric.sent and at not in plan.shared]:
        yield (
            f"Not split, but randomized on your device: {_listed(local)}. That adds an epsilon of "
            f"{secure.local_epsilon:g} to an upload, whoever is honest."
        )
    yield (
        f"Check that the partner is independent. Its key has the fingerprint {partner.fingerprint}"
        f", which its own server should confirm at {partner.url.rstrip('/')}/keys/"
        f"{partner.fingerprint.replace(' ', '')}"
    )


def _following(plan: Plan) -> Iterator[str]:
    for period in in_order(plan.followed_periods):
        names = _listed([metric.name for metric in plan.followed_in(period).values()])
        told = (
            "Each shares what is new since the one before."
            if plan.secure
            else "Between them they name at most one item of each question, and no more."
        )
        yield (
            f"To follow {names} through a {period} in which it answers, your device makes up to "
            f"{CHECK_INS} small uploads, at the ends of runs. {told} Together they are one answer, "
            "with the loss above."
        )


def _carrying(plan: Plan) -> Iterator[str]:
    """Say how many uploads one record can be in. A period's records can be in its own upload and in
    the next of each metric's period. A sticky value is in every upload in which it is due.
    """
    sticky = [metric.name for metric in plan.metrics.values() if metric.sticky]
    joined = {part.metric for metric in plan.metrics.values() for part in metric.parts}
    carried = [
        each
        for each in plan.metrics.values()
        if not (each.sticky or each.parts) and (each in joined or not each.followed)
    ]
    if plan.send == "early" and carried:
        periods = {each.period for each in carried} | plan.followed_periods
        exception = "apart from what is remembered, " if sticky else ""
        subject = "Any other answer" if plan.followed_periods else "An answer"
        yield (
            f"{subject} covers all since its question was last due, and later records wait on your "
            f"device. So {exception}what you did in one {plan.period} can be spread over as many "
            f"as {len(periods) + 1} answers, each with the loss above."
        )
    if sticky:
        yield (
            f"What is remembered ({_listed(sticky)}) is answered again each time that it is due, "
            "for as long as it stays the same. Someone who links your uploads can in time be sure "
            "of it."
        )


def _over_time(plan: Plan) -> Iterator[str]:
    life, budget = plan.lifetime_epsilon, plan.budget
    text = (
        "Each answer adds to what could be learned about you, above all about things that stay the "
        "same. "
    )
    if budget:
        text += (
            "In any twelve calendar months in a row, this installation answers at most "
            f"{times(answers_in_a_year(plan))}, and spends an epsilon of at most "
            f"{min(budget.epsilon, life or math.inf):g}. "
        )
        text += "Its other uploads answer nothing. " if budget.every > 1 else ""
    else:
        year = min(epsilon_over(plan, MOST_IN_366_DAYS), life or math.inf)
        text += (
            "The uploads for any 366 days in a row add up to an epsilon of at most "
            f"{rounded_up(year)}. "
        )
    if life:
        yield text + f"Your device stops for good before its total epsilon would pass {life:g}."
    else:
        yield text + "There is no limit on the number of years."


def _not_hidden(plan: Plan) -> Iterator[str]:
    period = plan.period
    yield f"that {plan.app} ran in that {period}, and when the upload is sent"
    if plan.send == "early":
        yield f"when the {period}'s first run ended, and whether it ended abruptly"
        told = plan.metric_periods | (COUNTED_PERIODS if plan.count_devices else frozenset())
        if firsts := in_order(told.intersection(periods_over(period)[1:])):
            yield f"whether the upload is your device's first of the {_listed(firsts)}"
        yield "whether the release changed in the time that an answer covers"
    if plan.budget and plan.budget.every > 1:
        yield f"in which {_listed(in_order(plan.metric_periods))}s your device answers"
    for followed in in_order(plan.followed_periods):
        yield (
            f"in a {followed} in which it answers, when up to {CHECK_INS} runs ended, so an item "
            "that is told is dated too; that includes a run that you repeat after a crash"
        )
    if plan.count_devices:
        yield "whether the upload is your device's first ever"
        if "month" in periods_over(period):
            yield f"once a month, the months since that first one: one of {', '.join(AGES)}"
    release = f" (release {plan.label})" if plan.label else ""
    yield f"which list of questions it answers{release}"
    for name, values in plan.segments.items():
        yield f"{name}: one of {', '.join(values)}"
    yield "your network address, which the server sees in transit; Hubbub does not store it"


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _bullet(text: str) -> str:
    return _wrap(text, "  - ")


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_long_words=False,
        break_on_hyphens=False,
    )

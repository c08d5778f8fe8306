"""A plan in plain words, for a consent dialog or a privacy page."""

from __future__ import annotations

import math
import textwrap

from hubbub.core.metrics.base import Metric
from hubbub.core.plan import Plan
from hubbub.core.terminal import printable

_WIDTH = 78


def describe(plan: Plan) -> str:
    period, total, drawn = plan.period, len(plan.metrics), plan.metrics_per_upload
    if drawn < total:
        answers = f"answers {drawn} of these {total} questions, picked at random"
    else:
        answers = "answers this question" if total == 1 else f"answers these {total} questions"
    parts = [
        _wrap(
            f"{plan.app} sends one upload of usage statistics for each {period} in which it runs. "
            f"An upload {answers}:"
        ),
        "\n".join(_bullet(_question(metric)) for metric in plan.metrics.values()),
        _wrap(
            "Your answers are randomized on your device before they are sent, so any of them may "
            f"be false. Whatever you did in one {period}, an upload is at most "
            f"{_odds(plan.epsilon)} times as likely as if you had done anything else "
            f"(local differential privacy, epsilon {plan.epsilon:g})."
        ),
        _wrap(
            "Each upload adds to what could be learned about you, above all about things that "
            f"stay the same. {_limit(plan)}"
        ),
        "Not hidden:\n" + "\n".join(map(_bullet, _not_hidden(plan))),
        "An upload holds no name, account or device identifier.",
    ]
    return "\n\n".join(parts)


def _question(metric: Metric) -> str:
    description = " ".join(metric.description.split())
    title = f"{metric.name} ({description})" if description else metric.name
    kept = "; remembered on your device until it changes" if metric.sticky else ""
    return f"{title}: {metric.question()}{kept}"


def _odds(epsilon: float) -> str:
    """e ** epsilon, rounded up."""
    odds = math.exp(epsilon)
    return f"{math.ceil(odds):,}" if odds >= 10 else f"{math.ceil(odds * 100) / 100:g}"


def _limit(plan: Plan) -> str:
    if plan.lifetime_epsilon is None:
        return "There is no limit on the number of uploads."
    uploads = int(round(plan.lifetime_epsilon / plan.epsilon, 9))
    return (
        f"Your device stops for good after at most {uploads:,} of these uploads "
        f"(a total epsilon of {plan.lifetime_epsilon:g})."
    )


def _not_hidden(plan: Plan) -> list[str]:
    release = f" (release {plan.label})" if plan.label else ""
    return [
        f"that {plan.app} ran in that {plan.period}, and when the upload is sent",
        f"which list of questions it answers{release}",
        *(f"{name}: one of {', '.join(values)}" for name, values in plan.segments.items()),
        "your network address, which the server sees in transit; Hubbub does not store it",
    ]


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

"""Tallies become the answers that the query API returns. Nothing here reads a store or a clock."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hubbub_analysis._headings import SETTLING_DAYS, headings, is_provisional
from hubbub_analysis._strata import merged, sample_of
from hubbub_analysis.explaining import explain
from hubbub_analysis.figures import LeftOut
from hubbub_analysis.kinds import kind_of
from hubbub_analysis.query import askable
from hubbub_analysis.shapes import AnyAnswer, Itemized
from hubbub_analysis.tallies import Options, Selected

__all__ = ["SETTLING_DAYS", "estimate", "estimate_groups", "is_provisional"]


def estimate(selected: Selected, options: Options, now: float) -> AnyAnswer:
    """Return one answer for all the selected uploads, ignoring their groups.

    `now` decides only whether the answer is provisional.
    """
    return _answers(replace(selected, tally=merged(selected.tally)), options, now, 1, False)[0]


def estimate_groups(
    selected: Selected, options: Options, now: float, names: Sequence[str | None]
) -> list[AnyAnswer]:
    """Return an answer for each group of the tally. `names` has the groups' names, in order."""
    withheld = []
    if kind_of(selected.latest).open_ended:
        # Groups show the strings that the whole may show, so that they can be set side by side.
        whole = estimate(selected, options, now)
        assert isinstance(whole, Itemized)
        options = replace(options, items=tuple(item.name for item in whole.items))
        withheld = [LeftOut(each.name, each.reason) for each in whole.left_out]
    answers = _answers(selected, options, now, len(names), True)
    for answer, name in zip(answers, names, strict=True):
        answer.group = name
        if withheld and isinstance(answer, Itemized) and not answer.suppressed:
            answer.left_out = withheld
    return answers


def _answers(
    selected: Selected, options: Options, now: float, groups: int, is_breakdown: bool
) -> list[AnyAnswer]:
    kind = kind_of(selected.latest)
    sample = replace(sample_of(selected, options, groups), is_breakdown=is_breakdown)
    answers = headings(selected, sample, now, kind.shape(selected.latest))
    shown = np.flatnonzero([not answer.suppressed for answer in answers])
    if shown.size:
        kind.estimate(sample.of_groups(shown), [answers[group] for group in shown])
    if options.items and not kind.open_ended:
        _name_unlisted(selected, options.items, answers)
    for answer in answers:
        explain(answer)
    return answers


def _name_unlisted(selected: Selected, items: Sequence[str], answers: list[AnyAnswer]) -> None:
    """Say in each suppressed answer which of the `items` none of its releases lists.

    More reports would not give those a figure, so the answer's own reason would be false of them.
    """
    tally = selected.tally
    for group, answer in enumerate(answers):
        if answer.suppressed and isinstance(answer, Itemized):
            plans = [selected.plans[at] for at in np.unique(tally.plan[tally.group == group])]
            lists = [askable(plan.metrics[selected.metric]) for plan in plans]
            unlisted = [name for name in items if lists and all(name not in it for it in lists)]
            answer.left_out = [LeftOut(name, "not_listed") for name in unlisted]

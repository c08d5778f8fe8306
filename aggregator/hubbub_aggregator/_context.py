"""What an answer must say that only the app's other uploads and plans can tell."""

from dataclasses import replace

from hubbub import Plan
from hubbub.core.periods import period_end, period_start
from hubbub_aggregator._counting import count_selected, uncounted_warnings
from hubbub_analysis.explaining import explain
from hubbub_analysis.query import Selection, day_start
from hubbub_analysis.shapes import Answer
from hubbub_analysis.stopping import stopped_warning, stopping_plans
from hubbub_store import Store


async def add_context(
    store: Store, plans: tuple[Plan, ...], selection: Selection, answer: Answer
) -> None:
    """Give `answer` its filters, and the warnings and reasons that depend on all of `plans`."""
    answer.filters = selection.filters
    answer.warnings += await uncounted_warnings(store, selection)
    if stopped := await _stopped_plans(store, plans, selection, answer):
        answer.warnings.append(stopped_warning(stopped, answer.period))
    if answer.reason == "no_uploads" and "plan" not in selection.filters:
        lacking = tuple(plan for plan in plans if answer.metric not in plan.metrics)
        if lacking and await count_selected(store, replace(selection, plans=lacking)):
            answer.reason = "not_collected"
            explain(answer)


async def _stopped_plans(
    store: Store, plans: tuple[Plan, ...], selection: Selection, answer: Answer
) -> list[Plan]:
    """Return the selected plans whose check-ins a stricter release may have cut short.

    That release must have been in use by the end of the selected periods. A device that upgraded
    may not say so before the next period, so the uploads of that period count as evidence too.
    """
    if not (answer.followed and answer.last_day):
        return []
    last = period_start(answer.period, day_start(answer.last_day))
    until = period_end(answer.period, period_end(answer.period, last))
    stopped = []
    for plan in selection.plans:
        stricter = stopping_plans(plans, plan) if plan.metrics[answer.metric].followed else []
        if (
            stricter
            and await count_selected(store, replace(selection, plans=(plan,)))
            and await count_selected(store, Selection(tuple(stricter), end=until))
        ):
            stopped.append(plan)
    return stopped

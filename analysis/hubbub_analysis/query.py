"""The parameters of a query, checked against an app's plans."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date

from hubbub import Plan
from hubbub.core.periods import DAY, period_start
from hubbub_analysis.selection import Selection, release_name
from hubbub_analysis.words import listed

Parameters = Iterable[tuple[str, str]]
BASELINE = "baseline."
SEGMENT = "segment."
MAX_ASKED_ITEMS = 1000
_CONFIDENCES = (0.5, 0.9999)
_EPOCH = date(1970, 1, 1)


class BadQuery(ValueError):
    """A parameter is wrong. The message starts with its name."""

    def __init__(self, parameter: str, problem: str) -> None:
        super().__init__(f"{parameter}: {problem}")
        self.parameter = parameter


class NotFound(LookupError):
    """There is no such app or metric."""

    def __init__(self, what: str, name: str, known: Iterable[str]) -> None:
        self.known = sorted(set(known))
        hint = f"Known: {', '.join(self.known)}." if self.known else "Publish a plan first."
        super().__init__(f"There is no {what} {name!r:.80}. {hint}")


@dataclass(frozen=True)
class Question:
    selection: Selection
    baseline: Selection | None  # only in a comparison
    by: str | None  # "period", "plan" or "segment.NAME"
    confidence: float
    items: tuple[str, ...] | None


def plans_of(published: Sequence[Plan], app: str, metric: str | None = None) -> tuple[Plan, ...]:
    """The app's plans, oldest first; with `metric`, those that have it."""
    plans = tuple(plan for plan in published if plan.app == app)
    if not plans:
        raise NotFound("app", app, (plan.app for plan in published))
    if metric is None:
        return plans
    if having := tuple(plan for plan in plans if metric in plan.metrics):
        return having
    raise NotFound("metric", metric, (name for plan in plans for name in plan.metrics))


def parse_question(
    plans: tuple[Plan, ...], parameters: Parameters, comparing: bool = False
) -> Question:
    """An empty value is the same as none, which is how a web form leaves a filter unset.

    A comparison's baseline is the same selection with each `baseline.` parameter in place of its
    namesake; there, an empty value lifts the filter.
    """
    given: dict[str, str] = {}
    items = []
    for name, value in parameters:
        if name == "item":
            items += [value] if value else []
        elif name in given:
            raise BadQuery(name, "is given twice. Give it once.")
        else:
            given[name] = value
    if len(items) > MAX_ASKED_ITEMS:
        raise BadQuery("item", f"there are {len(items):,}. Ask for {MAX_ASKED_ITEMS:,} at most.")
    confidence = _confidence(given.pop("confidence", ""))
    by = None if comparing else _by(plans, given.pop("by", ""))
    changes = {
        name: given.pop(name) for name in list(given) if comparing and name.startswith(BASELINE)
    }
    selection, baseline = _selection(plans, given), None
    if comparing:
        kept = {BASELINE + name: value for name, value in given.items()}
        baseline = _selection(plans, kept | changes, BASELINE)
        if baseline == selection:
            raise BadQuery(
                "baseline",
                "is the same as what it is compared with. Give baseline.from and baseline.to, "
                "baseline.plan or baseline.segment.NAME.",
            )
    return Question(selection, baseline, by, confidence, tuple(dict.fromkeys(items)) or None)


def iso_day(moment: int) -> str:
    return date.fromordinal(_EPOCH.toordinal() + moment // DAY).isoformat()


def _confidence(text: str) -> float:
    try:
        confidence = float(text or 0.95)
    except ValueError:
        confidence = math.nan
    low, high = _CONFIDENCES
    if not low <= confidence <= high:
        raise BadQuery("confidence", f"must be a number from {low} to {high}, not {text!r:.40}.")
    return confidence


def _by(plans: Sequence[Plan], text: str) -> str | None:
    options = ["period", "plan", *(SEGMENT + name for plan in plans for name in plan.segments)]
    if text and text not in options:
        raise BadQuery("by", f"must be one of {listed(options)}, not {text!r:.40}.")
    return text or None


def _selection(plans: tuple[Plan, ...], given: dict[str, str], prefix: str = "") -> Selection:
    """A week or a month counts whole if the range touches it."""
    first = last = None
    chosen, segments = plans, {}
    for parameter, value in given.items():
        name = parameter.removeprefix(prefix)
        if name not in ("from", "to", "plan") and not name.startswith(SEGMENT):
            raise BadQuery(
                f"{parameter:.80}",
                "is not a parameter here. Use from, to, plan, segment.NAME, confidence or item, "
                "with by in a query or baseline.* in a comparison.",
            )
        if not value:
            continue
        if name == "from":
            first = _day(parameter, value)
        elif name == "to":
            last = _day(parameter, value)
        elif name == "plan":
            chosen = _release(plans, parameter, value)
        else:
            segment = name.removeprefix(SEGMENT)
            segments[segment] = _segment_value(plans, parameter, segment, value)
    if first is not None and last is not None and first > last:
        raise BadQuery(f"{prefix}from", f"is after {prefix}to. Swap them.")
    start = None if first is None else period_start(plans[0].period, first)
    return Selection(chosen, start, None if last is None else last + DAY, segments)


def _day(parameter: str, text: str) -> int:
    try:
        days = (date.fromisoformat(text) - _EPOCH).days
    except ValueError:
        raise BadQuery(parameter, f"must be a date like 2026-12-01, not {text!r:.40}.") from None
    return days * DAY


def _release(plans: Sequence[Plan], parameter: str, name: str) -> tuple[Plan, ...]:
    if chosen := tuple(plan for plan in plans if name in (release_name(plan), plan.digest.hex())):
        return chosen
    known = listed(map(release_name, plans))
    raise BadQuery(parameter, f"{name!r:.80} is not a plan with this metric. Known: {known}.")


def _segment_value(plans: Sequence[Plan], parameter: str, segment: str, value: str) -> str:
    values = [each for plan in plans for each in plan.segments.get(segment, ())]
    if not values:
        known = listed(name for plan in plans for name in plan.segments)
        raise BadQuery(f"{parameter:.80}", f"there is no such segment. Known: {known}.")
    if value not in values:
        raise BadQuery(parameter, f"{value!r:.80} is not a value of it. Known: {listed(values)}.")
    return value

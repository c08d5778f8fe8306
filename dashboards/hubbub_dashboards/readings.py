"""One figure of an answer as it may be shown: its name, its digits, or why there are none."""

import re
from typing import NamedTuple

from hubbub_analysis.changes import Change
from hubbub_analysis.explaining import REASONS
from hubbub_analysis.figures import Conditional, Figure, Item, Part
from hubbub_analysis.shapes import Answer, Distribution, Itemized, Mean, Share, Table
from hubbub_dashboards import digits

_TITLES = {
    "median": "Median",
    "p90": "90th percentile",
    "p99": "99th percentile",
    "at_cap": "At the cap",
    "unrecorded": "Nothing recorded",
    "undiscovered": "Other strings, too rare to find",
}
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?(?:e[+-]?\d+)?")
_UNSEEN_SPACE = re.compile(r"^ +| +$| {2,}")
_BUCKET = re.compile(f"(up to|over|{_NUMBER.pattern} to) {_NUMBER.pattern}")
_WAIT = re.compile(r"(^|[\W_])(ms|millis|milliseconds|latency|startup)($|[\W_])", re.IGNORECASE)
_WIDEST_RANK = 5
_TOO_FEW = "Too few to tell"


class Reading(NamedTuple):
    """A figure with its label, ready to show, or the reason that there is no figure."""

    name: str  # as in the API
    label: str  # for a reader
    figure: Figure | None
    why: str = ""  # the reason, if there is no figure
    is_seen: bool = True  # if False, it can't be told from zero, and only its upper bound is shown

    @property
    def shown(self) -> digits.FigureText:
        """The figure and its bounds as text. There must be a figure."""
        assert self.figure is not None
        return digits.figure(self.figure)

    @property
    def brief(self) -> str:
        """The figure without its interval, or the reason that there is none."""
        if not self.figure:
            return self.why
        return self.shown.value if self.is_seen else f"at most {self.shown.high}"

    def __str__(self) -> str:
        return str(self.shown) if self.figure and self.is_seen else self.brief


def readings(answer: Answer, *kinds: str) -> list[Reading]:
    """Return the answer's figures of these kinds, such as "item" or "quantile", or else all."""
    return [reading(answer, each) for each in answer.figures() if each.figure in kinds or not kinds]


def reading(answer: Answer, figure: Figure) -> Reading:
    """Label one figure of `answer`, and note whether it can be told from zero."""
    name, label = figure.name, _label(answer, figure)
    if figure.certainty == "missing":
        why = REASONS[answer.reason or "nobody_recorded"]
        return Reading(name, label, None, _TOO_FEW if figure.figure == "conditional" else why)
    return Reading(name, label, figure, is_seen=figure.certainty != "at_most")


def reading_of(answer: Answer, name: str) -> Reading:
    """Return the figure with this name, or a reading that says why the answer has none."""
    if figure := by_name(answer).get(name):
        return reading(answer, figure)
    left_out = answer.left_out if isinstance(answer, Itemized) else []
    absent = next((each for each in left_out if each.name == name), None)
    why = REASONS[absent.reason if absent else answer.reason or "not_listed"]
    if absent and absent.below is not None:
        why = f"at most {digits.share(0, 0, absent.below).high}"
    label = _TITLES.get(name) if isinstance(answer, Distribution) else None
    return Reading(name, label or _spaces_shown(name), None, why)


def leading(answer: Answer) -> Reading | None:
    """Return the figure to show first: the median, the largest share, or the only figure."""
    if isinstance(answer, Distribution):
        return reading_of(answer, "median")
    if isinstance(answer, Itemized):
        largest = max(answer.items, key=lambda item: (item.is_seen, item.share), default=None)
        return reading_of(answer, largest.name) if largest else None
    return next((reading(answer, each) for each in answer.figures()), None)


def named_readings(answer: Answer) -> dict[str, Reading]:
    """Return a reading for each figure that `by_name` finds, under the same name."""
    return {name: reading(answer, figure) for name, figure in by_name(answer).items()}


def by_name(answer: Answer) -> dict[str, Figure]:
    """Return the figures that a query can ask for and compare, by name.

    Side figures such as "unrecorded" are left out, since an item may have the same name.
    """
    named = ("item", "quantile", "mean", "vector", "conditional")
    return {each.name: each for each in answer.figures() if each.figure in named}


def rank(item: Item, to: str = "–") -> str:
    """Format an item's rank or range of ranks. Return "" if the range is too wide to help."""
    best, worst = item.rank_low, item.rank_high
    if best is None or worst is None or worst - best > max(_WIDEST_RANK, best // 2):
        return ""
    return f"{best:,}" if best == worst else f"{best:,}{to}{worst:,}"


def pace(metric: str, change: Change) -> str:
    """Return "slower" or "faster" for a change in a duration, and "" for any other change.

    A metric counts as a duration if its name has a word such as "ms" or "latency".
    """
    if change.is_share or not _WAIT.search(metric):
        return ""
    return "slower" if change.difference > 0 else "faster"


def value_label(part: Part, value: str | None) -> str:
    """Label one value of a part of a joint metric, such as "yes" or "not recorded"."""
    if value is None:
        return "not recorded"
    if _is_yes_or_no(part):
        return "yes" if value == "true" else "no"
    return _with_separators(value) if _BUCKET.fullmatch(value) else _spaces_shown(value)


def condition(table: Table, values: dict[str, str | None]) -> str:
    """Describe values of a joint metric's parts, as "theme dark and no features:export"."""
    return " and ".join(
        f"{'no ' * (values[part.name] == 'false')}{part.name}"
        if _is_yes_or_no(part)
        else f"{part.name} {value_label(part, values[part.name])}"
        for part in table.parts
        if part.name in values
    )


def conditionals(table: Table) -> list[tuple[Conditional, Reading]]:
    """Pair each conditional share of a table with a reading, labelled with its condition.

    The share of a "no" is left out, as it is one minus the share of the "yes".
    """
    yes_or_no = {part.name for part in table.parts if _is_yes_or_no(part)}
    found = []
    for each, read in zip(table.conditionals, readings(table, "conditional"), strict=True):
        if each.part not in yes_or_no or each.value == "true":
            found.append((each, read._replace(label=condition(table, each.given))))
    return found


def _is_yes_or_no(part: Part) -> bool:
    return set(part.values) == {"true", "false"}


def _label(answer: Answer, figure: Figure) -> str:
    if isinstance(answer, Share | Mean):
        return answer.metric
    if isinstance(answer, Table) and (it := figure.conditional):
        return (
            f"{condition(answer, {it.part: it.value})}, of those with {condition(answer, it.given)}"
        )
    if not figure.item:
        return _TITLES.get(figure.name, figure.name)
    if isinstance(answer, Distribution):
        return _with_separators(figure.name)
    if isinstance(answer, Table) and figure.item.values:
        return condition(answer, figure.item.values)
    if figure.item.cut:
        return _spaces_shown(figure.item.counted_as or figure.name) + "…"
    return _spaces_shown(figure.name)


def _with_separators(bucket: str) -> str:
    return _NUMBER.sub(lambda edge: digits.exact(float(edge[0])), bucket)


def _spaces_shown(name: str) -> str:
    return _UNSEEN_SPACE.sub(lambda spaces: "␣" * len(spaces[0]), name)

"""One figure of an answer as it may be shown: its name, its digits, or why there are none."""

import re
from typing import NamedTuple

from hubbub_analysis.changes import Change
from hubbub_analysis.figures import Conditional, Figure, Item, Part
from hubbub_analysis.shapes import Answer, Distribution, Itemized, Mean, Share, Table
from hubbub_dashboards import digits
from hubbub_dashboards.wording import REASONS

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


class Reading(NamedTuple):
    name: str  # as in the API
    label: str  # for a reader
    figure: Figure | None
    why: str = ""  # there is no figure
    is_seen: bool = True  # otherwise it can't be told from zero, and only its upper bound is shown

    @property
    def shown(self) -> digits.Shown:
        assert self.figure is not None
        return digits.figure(self.figure)

    @property
    def brief(self) -> str:
        """Without its range."""
        if not self.figure:
            return self.why
        return self.shown.value if self.is_seen else f"at most {self.shown.high}"

    def __str__(self) -> str:
        return str(self.shown) if self.figure and self.is_seen else self.brief


def readings(answer: Answer, *kinds: str) -> list[Reading]:
    """The answer's figures of these kinds, such as "item" and "quantile"; by default, all."""
    return [reading(answer, each) for each in answer.figures() if each.figure in kinds or not kinds]


def reading(answer: Answer, figure: Figure) -> Reading:
    name, label = figure.name, _label(answer, figure)
    if figure.value is None:
        return Reading(name, label, None, REASONS[answer.reason or "nobody_recorded"])
    seen = figure.item.is_seen if figure.item else not figure.is_share or bool(figure.low)
    return Reading(name, label, figure, is_seen=seen)


def reading_of(answer: Answer, name: str) -> Reading:
    """The figure of that name, or the reason that the answer has none."""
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
    """The figure to show first: the median, the largest share, or the only one."""
    if isinstance(answer, Distribution):
        return reading_of(answer, "median")
    if isinstance(answer, Itemized):
        largest = max(answer.items, key=lambda item: (item.is_seen, item.share), default=None)
        return reading_of(answer, largest.name) if largest else None
    return next((reading(answer, each) for each in answer.figures()), None)


def named_readings(answer: Answer) -> dict[str, Reading]:
    return {name: reading(answer, figure) for name, figure in by_name(answer).items()}


def by_name(answer: Answer) -> dict[str, Figure]:
    """The figures that can be asked for and compared. An item may be called "unrecorded"."""
    named = ("item", "quantile", "mean", "vector")
    return {each.name: each for each in answer.figures() if each.figure in named}


def rank(item: Item, to: str = "–") -> str:
    """Empty where the range of ranks is too wide to say anything."""
    best, worst = item.rank_low, item.rank_high
    if best is None or worst is None or worst - best > max(_WIDEST_RANK, best // 2):
        return ""
    return f"{best:,}" if best == worst else f"{best:,}{to}{worst:,}"


def pace(metric: str, change: Change) -> str:
    """The word for a change in a wait, or else nothing. Only its name shows a metric is one."""
    if change.is_share or not _WAIT.search(metric):
        return ""
    return "slower" if change.difference > 0 else "faster"


def value_label(part: Part, value: str | None) -> str:
    if value is None:
        return "not recorded"
    if _is_yes_or_no(part):
        return "yes" if value == "true" else "no"
    return _with_separators(value) if _BUCKET.fullmatch(value) else _spaces_shown(value)


def condition(table: Table, values: dict[str, str | None]) -> str:
    """Some parts of a joint with their values, as "theme dark and no features:export"."""
    return " and ".join(
        f"{'no ' * (values[part.name] == 'false')}{part.name}"
        if _is_yes_or_no(part)
        else f"{part.name} {value_label(part, values[part.name])}"
        for part in table.parts
        if part.name in values
    )


def conditionals(table: Table) -> list[tuple[Conditional, Reading]]:
    """Each reading is labelled with its condition. A "no" is left out, as it follows from "yes"."""
    yes_or_no = {part.name for part in table.parts if _is_yes_or_no(part)}
    found = []
    for each, read in zip(table.conditionals, readings(table, "conditional"), strict=True):
        if each.part not in yes_or_no or each.value == "true":
            why = "" if read.figure else "Too few to tell"
            found.append((each, read._replace(label=condition(table, each.given), why=why)))
    return found


def _is_yes_or_no(part: Part) -> bool:
    return set(part.values) == {"true", "false"}


def _label(answer: Answer, figure: Figure) -> str:
    if isinstance(answer, Share | Mean):
        return answer.metric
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

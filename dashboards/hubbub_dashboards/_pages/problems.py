"""Why a page has no figures under its filters, in the words of its form."""

from typing import NamedTuple

from hubbub_analysis.query import BASELINE, SEGMENT, BadQuery
from hubbub_dashboards._pages.address import against
from hubbub_dashboards._pages.view import View

_LISTED = 5


class Problem(NamedTuple):
    title: str
    advice: str
    way_out: str  # the same page without the filter at fault


def explain(view: View, error: BadQuery) -> Problem:
    """Turn a refused query into a title, advice, and a link without the filter at fault."""
    name = error.parameter.removeprefix(BASELINE)
    sides = [view.filters, view.baseline or view.filters]
    value = sides[error.parameter.startswith(BASELINE)].get(name, "")
    ours, theirs = (
        {key: each for key, each in side.items() if (key, each) != (name, value)} for side in sides
    )
    options = {key: each for key, each in view.options.items() if key != name}
    parameters = ours if view.baseline is None else against(ours, theirs)
    way_out = view.site.url(f"/apps/{view.app}{view.path}", (parameters | options).items())
    return Problem(*_words(view, error, name, f"{value:.80}"), way_out)


def _words(view: View, error: BadQuery, name: str, value: str) -> tuple[str, str]:
    subject, segment = view.metric.name if view.metric else view.app, name.removeprefix(SEGMENT)
    latest = ", ".join(view.releases[-_LISTED:]) + ", and more" * (len(view.releases) > _LISTED)
    words: dict[str, tuple[str, str]] = {
        "bad_date": (f"“{value}” is not a date", f"Choose a day under “{name.title()}”."),
        "unknown_release": (f"There is no release {value}", f"These exist: {latest}."),
        "release_lacks_metric": (
            f"Release {value} doesn’t collect {subject}",
            f"These do: {latest}.",
        ),
        "unknown_segment": (
            f"{subject} is not split by {segment}",
            "No release sends that segment with it.",
        ),
        "unknown_segment_value": (
            f"There is no {segment} “{value}”",
            f"Choose another under “{segment}”.",
        ),
        "not_split": (
            f"{subject} is not split by {'new or returning' if name == 'devices' else segment}",
            "In secure mode each split adds noise, so only those in the schema's `split_by` are "
            "made. Device counts have them all.",
        ),
        "bad_devices": (f"There are no “{value}” devices", "Choose new or returning ones."),
        "not_counted": (
            "New and returning devices aren’t told apart",
            "That needs `count_devices = true` in the schema.",
        ),
        "bad_confidence": ("That confidence can’t be used", "Give one from 0.5 to 0.9999."),
        "too_many_figures": ("That is too much to show at once", "Choose fewer days."),
    }
    return words.get(error.problem, ("That filter doesn’t work", "Choose another."))

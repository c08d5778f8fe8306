"""Every estimate in a query's answer, in one shape, for the exports."""

from collections.abc import Iterator

from hubbub_analysis.kinds.base import Json

_SINGLE_FIGURES = ("mean", "at_cap", "unrecorded", "undiscovered")


def figures(answer: Json) -> Iterator[Json]:
    """Each has `figure` (its kind), `name`, `value`, `low` and `high`; an item keeps its keys."""
    for item in answer.get("items", ()):
        yield {**item, "figure": "item", "value": item["share"]}
    for name, quantile in (answer.get("quantiles") or {}).items():
        yield {**quantile, "figure": "quantile", "name": name}
    for name in _SINGLE_FIGURES:
        if answer.get(name):
            yield {**answer[name], "figure": name, "name": name}

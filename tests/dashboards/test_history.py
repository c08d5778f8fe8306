"""Back and Forward: a form shows what its page was made with, and never what was typed last."""

import pytest

FIGURES = "main section"
METRIC = "/apps/notes/metrics/features"
OS, OTHER_OS = "select[name='segment.os']", "select[name='baseline.segment.os']"


def assert_retraced(tab, field, seen):
    """`seen` holds the field's value and the figures at each step. The tab is at the last."""
    assert len({text for _, text in seen}) == len(seen)
    for move, steps in ((tab.back, seen[-2::-1]), (tab.forward, seen[1:])):
        for step in steps:
            move()
            assert (tab.value(field), tab.text(FIGURES)) == step


@pytest.mark.parametrize(
    ("path", "field", "values"),
    [
        ("/apps/notes", OS, ["linux", "macos"]),
        (METRIC, OS, ["linux", "macos"]),
        (f"{METRIC}/compare?segment.os=linux&baseline.segment.os=other", OTHER_OS, ["macos", ""]),
    ],
    ids=["overview", "metric", "compare"],
)
def test_filters(tab, site, path, field, values):
    tab.go(site + path)
    seen = [(tab.value(field), tab.text(FIGURES))]
    for value in values:
        tab.choose(field, value)
        tab.follow(f"form:has({field}) button")
        seen.append((value, tab.text(FIGURES)))
    assert_retraced(tab, field, seen)

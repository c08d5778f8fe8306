"""Back and Forward: a form shows what its page was made with, and never what was typed last."""

import pytest

FIGURES = "main section"
METRIC = "/apps/notes/metrics/features"
OS, OTHER_OS = "select[name='segment.os']", "select[name='baseline.segment.os']"


def assert_retraced(tab, field, seen, figures=FIGURES):
    """`seen` holds the field's value and the figures at each step. The tab is at the last."""
    assert len({text for _, text in seen}) == len(seen)
    for move, steps in ((tab.back, seen[-2::-1]), (tab.forward, seen[1:])):
        for step in steps:
            move()
            assert (tab.value(field), tab.text(figures)) == step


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


@pytest.mark.parametrize(
    ("path", "values", "part"),
    [
        (METRIC, ["sea", "ta"], ""),
        (f"{METRIC}/compare?plan=3.2&baseline.plan=3.1", ["sea", "ta"], ""),
        # The first card, as those further down load in their own time.
        ("/apps/wide", ["flag1", "flag2"], " article"),
    ],
    ids=["items", "changes", "metrics"],
)
def test_searches(tab, site, path, values, part):
    field = "input[name=q]:not([type=hidden])"
    found = f"section:has({field}){part}"
    tab.go(site + path)
    seen = [("", tab.text(found))]
    for value in values:
        tab.enter(field, value)
        seen.append((value, tab.text(found)))
    assert_retraced(tab, field, seen, found)


def test_guesses(tab, site):
    tab.go(f"{site}/apps/words/metrics/wish")
    seen = [("", tab.text("#check"))]
    for value in ("publish", "unpublish"):
        tab.fill("textarea", value)
        tab.follow("#check button")
        seen.append((value, tab.text("#check")))
    assert_retraced(tab, "textarea", seen, "#check")


def test_a_range_of_dates_takes_along_what_was_chosen_and_not_yet_applied(tab, site):
    field = "input[name=from]"
    tab.go(site + METRIC)
    seen = [("", tab.text(FIGURES))]
    tab.choose(OS, "linux")
    tab.follow("form .presets a")
    assert "os linux" in tab.text(FIGURES)
    seen.append((tab.value(field), tab.text(FIGURES)))
    assert_retraced(tab, field, seen)
    tab.back()
    assert tab.value(OS) == ""

"""A form keeps what the reader has chosen, in each browser."""

from tests.support.servers import wait_until

METRIC = "/apps/shipped/metrics/features"
SEARCH = "input[type=search]"


def test_swapping_sides_takes_along_what_was_just_chosen(tab, site):
    tab.go(f"{site}{METRIC}/compare?plan=2.0&baseline.plan=1.9")
    tab.choose("select[name='segment.os']", "linux")
    tab.follow("#swap")
    names = ("plan", "segment.os", "baseline.plan", "baseline.segment.os")
    assert [tab.value(f"select[name='{name}']") for name in names] == ["1.9", "", "2.0", "linux"]
    assert "os linux" in tab.text("#changes")


def test_escape_in_the_search_box_brings_back_every_row(tab, site):
    tab.go(f"{site}{METRIC}?q=zoom")
    assert "fax" not in tab.text("#items")
    tab.escape(SEARCH)
    assert (tab.value(SEARCH), "fax" in tab.text("#items")) == ("", True)


def test_signing_in_keeps_the_anchor_of_a_link(tab, guarded):
    link = f"{guarded}/stats{METRIC}?item=zoom#trend"
    tab.go(link)
    tab.enter("#token", "open sesame")
    wait_until(lambda: "sign-in" not in tab.url)
    assert tab.url == link
    tab.follow("form[method=post] button")

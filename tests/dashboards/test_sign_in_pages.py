"""Signing in and out, in a browser."""

from contextlib import closing

from playwright.sync_api import expect

from tests.support.clocks import ON_FIXED_DATE
from tests.support.nginx import Nginx
from tests.support.servers import serving


def test_signing_in_and_out_under_a_base_path(page, guarded):
    page.goto(f"{guarded}/stats/apps/notes/metrics/features?plan=3.2")
    page.get_by_label("Access token").fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the token")
    assert "403" in page.errors.pop()
    page.get_by_label("Access token").fill("open sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#trend .chart svg").first).to_be_visible()
    assert page.url == f"{guarded}/stats/apps/notes/metrics/features?plan=3.2"
    links = page.eval_on_selector_all("a", "links => links.map(link => link.pathname)")
    assert all(link.startswith("/stats/") for link in links)
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{guarded}/stats/apps/notes")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()


def test_signing_in_and_out_through_the_shipped_nginx_conf(tab, store_file, tmp_path):
    flags = ["--token", "sesame", "--base-path", "/dashboard", "--trusted-proxies", "127.0.0.1"]
    with (
        serving(store=store_file, args=flags, env=ON_FIXED_DATE) as server,
        closing(Nginx(tmp_path, server)) as nginx,
    ):
        public = f"https://127.0.0.1:{nginx.port}/dashboard"
        for address in (public, server.dashboard_url):  # the second is the one that it prints
            tab.go(address)
            tab.enter("#token", "sesame")
            assert (tab.url, tab.text("h1")) == (f"{address}/", "Apps")
        tab.follow("form[method=post] button")
        assert tab.text("h1") == "Sign in"
        tab.go(f"{public}/health")
        assert tab.text("h1") == "Health", "each address has its own session"
        tab.follow("form[method=post] button")
        tab.go(f"{public}/health")
        assert tab.text("h1") == "Sign in"


def test_a_csv_link_asks_for_the_token_and_then_downloads(page, guarded):
    page.goto(f"{guarded}/stats/v1/apps/notes/metrics/theme?format=csv")
    page.get_by_label("Access token").fill("open sesame")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert download.value.suggested_filename.endswith(".csv")
    expect(page.get_by_role("heading", name="You are signed in")).to_be_visible()

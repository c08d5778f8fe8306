"""Signing in and out, in a browser."""

from playwright.sync_api import expect


def test_signing_in_and_out_under_a_base_path(page, guarded):
    page.goto(f"{guarded}/stats/apps/notes/metrics/theme?plan=3.2")
    page.get_by_label("Access token").fill("guess")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the token")
    assert "403" in page.errors.pop()
    page.get_by_label("Access token").fill("open sesame")
    page.keyboard.press("Enter")
    expect(page.locator("#trend .chart svg").first).to_be_visible()
    assert page.url == f"{guarded}/stats/apps/notes/metrics/theme?plan=3.2"
    links = page.eval_on_selector_all("a", "links => links.map(link => link.pathname)")
    assert all(link.startswith("/stats/") for link in links)
    page.get_by_role("button", name="Sign out").click()
    page.goto(f"{guarded}/stats/apps/notes")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

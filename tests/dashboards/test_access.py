"""Who may read the dashboard."""

import pytest

from tests.support.dashboards import get
from tests.support.servers import Server

PAGES = ["/", "/apps/notes", "/apps/notes/metrics/theme/card", "/apps/notes/changes", "/health"]
FOR_SCRIPTS = ["/v1/apps", "/v1/apps/notes/metrics/theme", "/v1/health", "/metrics"]


def test_beyond_loopback_it_refuses_to_start_without_a_token(store_file):
    server = Server("dashboard", "--store", store_file, "--dashboard-host", "0.0.0.0")
    assert server.process.wait(60) != 0
    assert "--token" in server.output()
    server.close()


@pytest.mark.parametrize("path", PAGES + FOR_SCRIPTS)
def test_without_a_token_a_foreign_host_is_refused(site, path):
    assert get(site + path, {"Host": "localhost.example.com"}).status == 403
    assert get(site + path, {"Host": "localhost:1234"}).status == 200


@pytest.mark.parametrize("prefix", ["/stats", ""], ids=["path kept", "path stripped"])
@pytest.mark.parametrize("path", PAGES + FOR_SCRIPTS)
def test_with_a_token_nothing_is_shown_without_it(guarded, prefix, path):
    url = guarded + prefix + path
    for wrong in ({}, {"Authorization": "Bearer open"}, {"Cookie": "hubbub_session=99999999999.0"}):
        reply = get(url, wrong)
        assert reply.status == (401 if path in FOR_SCRIPTS else 303)
        assert path in FOR_SCRIPTS or reply.headers["Location"].startswith("/stats/sign-in?")
    assert get(url, {"Authorization": "Bearer open sesame", "Host": "example.com"}).status == 200


def test_health_checks_need_neither(site, guarded):
    assert get(f"{guarded}/healthz").status == 200
    assert get(f"{site}/healthz", {"Host": "10.1.2.3"}).status == 200


@pytest.mark.parametrize("elsewhere", ["//example.com", "https://example.com", "/stats//a", "/b"])
def test_signing_in_leads_only_to_the_dashboard(guarded, elsewhere):
    reply = get(f"{guarded}/stats/sign-in?next={elsewhere}", form="token=open+sesame")
    assert reply.headers["Location"] == "/stats/"
    cookie = reply.headers["Set-Cookie"]
    assert "HttpOnly" in cookie
    assert "sesame" not in cookie


def test_pages_allow_no_inline_script_and_no_other_origin(site):
    policy = get(f"{site}/apps/notes").headers["Content-Security-Policy"]
    assert "default-src 'none'; script-src 'self';" in policy
    assert "unsafe" not in policy

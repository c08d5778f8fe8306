"""Who may read the dashboard."""

from ipaddress import ip_network
from types import SimpleNamespace

import pytest
from aiohttp import DummyCookieJar
from aiohttp.test_utils import TestClient, TestServer

from hubbub_dashboards import _gate
from hubbub_dashboards.app import make_dashboard
from hubbub_store import opened
from tests.support.clocks import ON_FIXED_DATE
from tests.support.dashboards import get
from tests.support.servers import Server

GUARD = ["--token", "open sesame", "--base-path", "/stats"]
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


def signed_in(url, token="open+sesame"):
    reply = get(f"{url}/sign-in", form=f"token={token}")
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


@pytest.mark.parametrize(
    ("asked", "shown"),
    [
        ("/stats", "/stats/"),
        ("/stats?utm_source=chat", "/stats/?utm_source=chat"),
        ("/", "/stats/"),
        ("/stats/health", "/stats/health"),
        ("/apps/notes?plan=3.2", "/stats/apps/notes?plan=3.2"),
    ],
)
def test_signing_in_leads_to_what_was_asked_for(guarded, asked, shown):
    form = get(guarded + asked).headers["Location"]
    assert get(guarded + form, form="token=open+sesame").headers["Location"] == shown


def test_a_cookie_is_worthless_after_signing_out_on_any_dashboard_of_the_store(guarded, store_file):
    host = {"Host": "telemetry.example.com"}
    with Server("dashboard", "--store", store_file, *GUARD, env=ON_FIXED_DATE) as twin:
        urls = [f"{guarded}/stats", twin.dashboard_url]
        replies = [get(f"{urls[0]}/sign-in", host, form="token=open+sesame") for _ in range(2)]
        mine, yours = ({"Cookie": r.headers["Set-Cookie"].split(";")[0]} | host for r in replies)
        assert [get(f"{url}/v1/apps", mine).status for url in urls] == [200, 200]
        get(f"{urls[0]}/sign-out", mine, form="out")
        assert [get(f"{url}/v1/apps", mine).status for url in urls] == [401, 401]
        assert [get(f"{url}/v1/apps", yours).status for url in urls] == [200, 200]
        names = {signed_in(url)["Cookie"].partition("=")[0] for url in urls}
        assert len(names) == 2, "dashboards on two ports of one host would overwrite each other's"


def test_a_cookie_cannot_be_altered(guarded):
    name, _, value = signed_in(f"{guarded}/stats")["Cookie"].partition("=")
    for forged in ("9" + value, value[:-1], value.partition(".")[0], "", "é.é"):
        assert get(f"{guarded}/stats/v1/apps", {"Cookie": f"{name}={forged}"}).status == 401


async def test_wrong_tokens_are_limited_for_each_sender(tmp_path, monkeypatch):
    monkeypatch.setattr(_gate, "time", SimpleNamespace(monotonic=lambda: 0.0))
    async with opened(str(tmp_path / "a.db")) as store:
        app = make_dashboard(
            store, host="", token="right", trusted_proxies=[ip_network("127.0.0.1")]
        )
        async with TestClient(TestServer(app), cookie_jar=DummyCookieJar()) as client:

            async def status(token, sender="10.0.0.1", form=False):
                headers = {"X-Forwarded-For": sender, "Authorization": f"Bearer {token}"}
                if form:
                    reply = await client.post("/sign-in", data={"token": token}, headers=headers)
                else:
                    reply = await client.get("/v1/apps", headers=headers)
                return reply.status

            assert {await status("an old token") for _ in range(30)} == {401}
            assert await status("right") == 200
            statuses = [await status(f"guess {at}", form=at % 2) for at in range(11)]
            assert statuses == [*[401, 403] * 4, 401, 429, 429]
            assert await status("right") == 429
            assert await status("right", sender="10.0.0.2") == 200

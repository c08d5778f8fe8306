"""Replies, back-off, and networks that are not what they should be."""

import email.utils
import json
import ssl
import time
import urllib.request

import pytest
import trustme

from hubbub.core.periods import DAY
from tests.support.apps import MONDAY, candid_plan, told
from tests.support.collectors import FakeCollector, receipt
from tests.support.programs import free_port
from tests.support.servers import serving, wait_until

SEND = "telemetry = client({}); telemetry.flush(30); print(len(telemetry.status().waiting))"


@pytest.mark.parametrize(
    ("reply", "waiting"),
    [
        ((202, receipt(1), {}), 0),
        ((400, receipt(rejected={"too_old": 1}), {}), 0),
        ((413, receipt(rejected={"too_large": 1}), {}), 0),
        ((409, receipt(rejected={"unknown_plan": 1}, retry=[0]), {}), 1),
        ((429, receipt(rejected={"rate_limited": 1}), {}), 1),
        ((503, b"", {"Retry-After": "Fri, 25 Dec 2026 00:00:00 GMT"}), 1),
        ((200, b"<h1>Welcome to the airport</h1>", {}), 1),
        ((202, b'{"ok": true}', {}), 1),
        ((202, b"[" * 60_000, {}), 1),
        ((400, b"<h1>Bad request</h1>", {}), 1),
        ((302, b"", {"Location": "/sign-in"}), 1),
        ("hang up", 1),
    ],
    ids=lambda value: str(value)[:30],
)
def test_only_a_collectors_final_word_deletes_an_upload(app, collector, reply, waiting):
    collector.reply = reply
    assert app.run(SEND.format("")) == str(waiting)
    assert len(collector.requests) == 1
    collector.reply = None
    app.clock.advance(hours=1)
    assert app.visit().waiting == []
    assert [body for _, _, body in collector.requests[1:]] == [collector.requests[0][2]] * waiting


def test_a_batch_keeps_only_what_the_collector_asks_for_again(app, collector):
    collector.reply = "hang up"
    for _ in range(3):
        app.visit()
        app.clock.advance(days=1)
    collector.reply = (202, receipt(2, {"unknown_plan": 1}, retry=[1]), {})
    client = app.client(consent="opt-out")
    client.close()
    status = client.status()
    assert [each["start"] for each in status.waiting] == ["2026-12-22T00:00:00Z"]
    assert "unknown_plan" in status.last_error


def test_failures_back_off_across_runs(app, collector):
    collector.reply = "hang up"
    app.client().flush()
    app.close()
    for _ in range(12 * 6):
        app.clock.advance(seconds=600)
        app.visit()
    assert 4 <= len(collector.requests) <= 7


@pytest.mark.parametrize("as_date", [False, True])
def test_retry_after_is_obeyed(app, collector, as_date):
    date = email.utils.formatdate(time.time() + 7200, usegmt=True)
    collector.reply = (503, b"", {"Retry-After": date if as_date else 7200})
    app.client().flush()
    app.close()
    for requests in (1, 2):
        app.clock.advance(seconds=3601)
        app.visit()
        assert len(collector.requests) == requests


def test_a_collector_that_is_down(app, collector):
    assert app.run(SEND.format(f"url='http://127.0.0.1:{free_port()}'")) == "1"
    assert "could not reach" in app.visit().last_error


def test_a_stalled_collector_holds_up_neither_the_exit_nor_a_save_nor_the_next_run(app, collector):
    collector.reply = "stall"
    app.visit()
    app.clock.advance(days=1)
    child = app.start("client(exit_timeout=0.05, detach=False).record('last', 'sync'); input()")
    wait_until(lambda: collector.requests and "notes@values" in app.files())
    assert child.communicate("\n", timeout=8) == ("", "")  # sooner than the request times out
    assert app.run("client(); print('socket' in sys.modules)") == "False"
    assert len(collector.requests) == 1


def test_a_sub_path(app, collector):
    assert app.run(SEND.format(f"url='{app.url}/telemetry/'")) == "0"
    assert collector.requests[0][0] == "/telemetry/v1/reports"


def test_an_http_proxy(app, collector):
    behind = f"http://127.0.0.1:{free_port()}"
    assert app.run(SEND.format(f"url='{behind}'"), http_proxy=collector.url) == "0"
    assert collector.requests[0][0] == f"{behind}/v1/reports"


def test_a_certificate_is_checked_whatever_the_app_did_to_urllib(app, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    careless = "import ssl; ssl._create_default_https_context = ssl._create_unverified_context; "
    with FakeCollector(tls) as secure:
        app.url = secure.url
        assert app.run(careless + SEND.format("")) == "1"
        assert secure.requests == []
        context = f"ssl_context=ssl.create_default_context(cafile='{tmp_path}/ca.pem')"
        assert app.run("import ssl; " + SEND.format(context)) == "0"
        assert secure.periods() == [MONDAY]


def test_a_record_reaches_a_real_servers_estimates(app):
    plan = candid_plan(top="min_crowd = 1")
    app.ship(plan)
    app.clock.now = time.time() - DAY
    with serving(plan) as server:
        app.url = server.collector_url
        app.run("client().record('last', 'search')")
        app.clock.advance(days=1)
        app.run()

        def items():
            with urllib.request.urlopen(f"{server.dashboard_url}/v1/apps/notes/metrics/last") as r:
                answer = json.load(r)
            return answer["uploads"] and answer["items"]

        top = wait_until(items)[0]
    assert (top["name"], top["uploads"], round(top["unbiased"], 3)) == ("search", 1, 1)


def test_the_fake_collector_notices_a_period_sealed_twice(app, collector):
    for _ in range(2):
        app.visit(("last", "sync"), ephemeral=True)
    with pytest.raises(AssertionError, match="sealed twice"):
        collector.uploads()
    del collector.requests[1]
    assert told(collector.uploads()[0]) == "sync"


def test_a_tracing_library_can_add_no_header(app, collector):
    app.run("""
        from http.client import HTTPConnection
        honest = HTTPConnection.putrequest
        def traced(self, *arguments, **options):
            honest(self, *arguments, **options)
            self.putheader("traceparent", "the same for all of this user's requests")
        HTTPConnection.putrequest = traced
        client().flush(30)
    """)
    assert collector.requests[0][1].keys() == {
        "Host",
        "Content-Type",
        "Content-Length",
        "User-Agent",
    }


def test_the_exit_waits_for_certificates_that_are_being_read(app):
    app.visit()
    app.clock.advance(days=1)
    output = app.run(f"""
        import ssl, threading
        honest, reading = ssl.create_default_context, threading.Event()
        def slow():
            reading.set()
            time.sleep(0.3)
            print("read", flush=True)
            return honest()
        ssl.create_default_context = slow
        client(url="https://127.0.0.1:{free_port()}", exit_timeout=0)
        reading.wait()
    """)
    assert output == "read"


@pytest.mark.parametrize("spelling", ["{}\n", " {}/ ", "{}/v1/reports", "{}/v1/reports/\r\n"])
def test_a_url_as_people_paste_it(app, collector, spelling):
    assert app.client(url=spelling.format(app.url.replace("http", "HTTP"))).flush(30)
    assert collector.requests[0][0] == "/v1/reports"


@pytest.mark.parametrize(
    ("url", "reason"),
    [
        ("http://me:secret@{}", "password"),
        ("http://{}/?key=secret", "query"),
        ("http://{}#secret", "fragment"),
        ("http://{}/a b", "space"),
        ("http://{}/a\nb", "control"),
        ("http://{}/é", "percent-encoded"),
        ("http://{}0000", "port"),
        ("http://{}x", "port"),
        ("http://:80", "host"),
        ("ftp://{}", "collector's"),
    ],
)
def test_a_url_at_which_nothing_would_arrive_is_refused_with_the_reason(app, url, reason):
    url = url.format(app.url.removeprefix("http://"))
    status = app.client(url=url, strict=False).status()
    assert reason in status.off_because
    assert "secret" not in str(status)


@pytest.mark.parametrize("variable", ["ALL_PROXY", "all_proxy"])
def test_a_proxy_for_all_schemes(app, collector, variable):
    behind = f"http://127.0.0.1:{free_port()}"
    assert app.run(SEND.format(f"url='{behind}'"), **{variable: collector.url}) == "0"
    assert collector.requests[0][0] == f"{behind}/v1/reports"


def test_a_socks_proxy_is_not_gone_round_unless_the_user_says_so(app, collector, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{free_port()}")
    client = app.client()
    assert (client.flush(30), collector.requests) == (False, [])
    assert "SOCKS" in client.status().last_error
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    assert client.flush(30)

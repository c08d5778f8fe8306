"""The JavaScript SDK in Chromium and Firefox, against a real collector on another origin."""

import functools
import json
import subprocess
import sys
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import sync_playwright

from tests.support import browsers
from tests.support.collectors import FakeCollector
from tests.support.javascript import PACKAGE
from tests.support.plans import plan_of
from tests.support.programs import require
from tests.support.servers import environment, fetch, serving, wait_until

BROWSERS = ["chromium", "firefox"]
STORIES = ["reloads", "tabs", "offline", "refusal"]
# At this epsilon a report is false about once in fifty million.
SCHEMA = """
app = "{app}"
epsilon = 20
period = "month"
send = "early"
count_devices = true
min_crowd = 0
[metrics.exported]
type = "flag"
"""
PAGE = """<!doctype html><script type="module">
  import { Client } from "/dist/browser.js";
  const given = new URLSearchParams(location.search);
  const lock = await (await fetch(`/${given.get("app")}.lock`)).text();
  // Until the app records, only a run asks for the time.
  let readings = 0;
  window.hasBegun = () => readings > 0;
  const clock = () => (readings++, Date.now() + 1000 * given.get("later"));
  const usual = { url: given.get("url"), consent: "opt-out", countCi: true, clock };
  window.make = (options) => new Client(lock, { ...usual, ...options });
  window.telemetry = make();
</script>"""


class _Files(SimpleHTTPRequestHandler):
    def log_message(self, *args):
        pass


@pytest.fixture(scope="module")
def servers(built):
    """A real collector, and the `origin` of a site whose pages it allows. Each test has an app."""
    plans = [plan_of(SCHEMA.format(app=f"{a}-{b}")) for a in STORIES for b in BROWSERS]
    for plan in plans:
        (built / f"{plan.app}.lock").write_bytes(bytes(plan))
    (built / "index.html").write_text(PAGE)
    (built / "elsewhere.html").write_text("<!doctype html>")
    with ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(_Files, directory=built)) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        origin = f"http://127.0.0.1:{site.server_port}"
        with serving(*plans, args=["--allow-origin", origin]) as server:
            server.origin = origin
            yield server
        site.shutdown()


@pytest.fixture(scope="module", params=BROWSERS)
def tab(request):
    if request.param == "firefox":
        with browsers.firefox() as tab:
            tab.name = request.param
            yield tab
        return
    program = require("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        tab = browsers.ChromiumTab(it.new_context().new_page())
        tab.name = request.param
        yield tab


class Visitor:
    def __init__(self, servers, tab, story):
        self._servers, self._tab, self._app = servers, tab, f"{story}-{tab.name}"

    def address(self, url=None, later=0):
        url = url or self._servers.collector_url
        return f"{self._servers.origin}/?app={self._app}&url={url}&later={later}"

    def visit(self, *, runs=True, **options):
        """Load the page, and wait until its run has begun."""
        self._tab.go(self.address(**options))
        wait_until(lambda: self._tab.run("Boolean(window.telemetry)"))
        if runs:
            wait_until(lambda: self._tab.run("hasBegun()"))

    def leave(self):
        self._tab.go(f"{self._servers.origin}/elsewhere.html")

    def counted(self, check_ins):
        """Wait for so many check-ins, and return the devices and how many exported."""
        api = f"{self._servers.dashboard_url.rstrip('/')}/v1/apps/{self._app}"

        def ask(path="metrics/exported"):
            return json.loads(fetch(f"{api}/{path}")[1])

        wait_until(lambda: ask().get("check_ins", 0) >= check_ins)
        [month], [item] = ask("devices?by=month")["groups"], ask()["items"]
        return month["active"], round(item["unbiased"], 3)


def test_an_upload_survives_the_page_and_a_reload_checks_in(servers, tab):
    visitor = Visitor(servers, tab, "reloads")
    visitor.visit()
    visitor.leave()
    assert visitor.counted(check_ins=1) == (1, 0)
    visitor.visit()
    tab.run("telemetry.record('exported')")
    visitor.visit()
    assert visitor.counted(check_ins=2) == (1, 1)
    wait_until(lambda: tab.run("telemetry.status().waiting") == [])
    assert tab.run("telemetry.status().epsilonThisYear") == 20


def test_two_tabs_are_one_device_and_a_tab_that_closes_is_heard(servers, tab):
    visitor = Visitor(servers, tab, "tabs")
    visitor.visit()
    tab.run(f"void (window.other = open({visitor.address()!r}))")
    wait_until(lambda: tab.run("Boolean(other.telemetry)"))
    tab.run("(other.telemetry.record('exported'), other.close())")
    wait_until(lambda: tab.run("other.closed"))
    visitor.visit(later=100)
    visitor.leave()
    assert visitor.counted(check_ins=2) == (1, 1)


def test_what_is_sealed_offline_is_sent_on_a_later_visit(servers, tab):
    visitor = Visitor(servers, tab, "offline")
    with FakeCollector() as unreachable:
        unreachable.reply = "hang up"
        visitor.visit(url=unreachable.url)
        tab.run("(telemetry.record('exported'), void telemetry.flush())")
        wait_until(lambda: "could not reach" in tab.run("telemetry.status().lastError ?? ''"))
        assert not {"Cookie", "Referer"} & set(unreachable.requests[0][1])
        visitor.visit(later=130)
    assert visitor.counted(check_ins=1) == (1, 1)


def test_an_opt_out_erases_and_lasts(servers, tab):
    visitor = Visitor(servers, tab, "refusal")
    with FakeCollector() as collector:
        visitor.visit(url=collector.url)
        tab.run("telemetry.record('exported')")
        stored = "Object.entries(localStorage).filter(([key]) => key.includes('refusal')).join()"
        wait_until(lambda: '"held":true' in tab.run(stored))
        assert tab.run("telemetry.optOut()")
        visitor.visit(url=collector.url, runs=False)
        assert tab.run("telemetry.status().offBecause") == "the user opted out"
        assert "exported" not in tab.run(stored)
        visitor.leave()
        assert collector.requests == []


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ("navigator, 'globalPrivacyControl', { value: true }", "Global Privacy Control is on"),
        ("window, 'localStorage', { get() { throw new Error() } }", "the browser blocks storage"),
    ],
)
def test_the_browser_can_turn_it_off(servers, tab, change, why):
    Visitor(servers, tab, "refusal").visit(runs=False)
    status = f"(Object.defineProperty({change}), make({{ stateDir: 'off' }}).status().offBecause)"
    assert tab.run(status) == why


def test_the_example_asks_and_then_counts_its_visitor(built, tab):
    command = [sys.executable, PACKAGE.parents[1] / "examples/web/run.py", "--port", "0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment(), text=True) as example:
        try:
            page, dashboard = (example.stdout.readline().split()[-1] for _ in range(2))
            tab.go(page)
            wait_until(lambda: "would send usage statistics" in tab.text("dialog"))
            tab.click("#yes")
            tab.click("button[data-feature='export']")
            wait_until(lambda: "export" in tab.text("#status"))
            tab.go("about:blank")
            devices = f"{dashboard.rstrip('/')}/v1/apps/sketch/devices?by=month"
            wait_until(lambda: [it["new"] for it in json.loads(fetch(devices)[1])["groups"]] == [1])
        finally:
            example.terminate()

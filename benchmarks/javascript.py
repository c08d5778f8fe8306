"""The JavaScript SDK's size and speed, beside posthog-js and @mozilla/glean.

    python -m benchmarks.javascript

It installs the peers in benchmarks/web with npm, and needs the tools that `make lint` installs.
Records are timed in Chromium, where every library sends to a stand-in collector on loopback.
"""

import gzip
import json
import os
import resource
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from benchmarks.table import Table, at_most
from tests.support.collectors import FakeCollector
from tests.support.javascript import PACKAGE, bundle
from tests.support.programs import require

PEERS = Path(__file__).with_name("web")
LOCK = (PACKAGE.parents[1] / "examples/web/hubbub.lock").read_text()
STARTS = 41
# Each is the least that an app needs, and sets `record` to a function that notes one use.
PROGRAMS = {
    "hubbub": """
        import { Client } from "./dist/browser.js";
        const client = new Client(LOCK, { url: origin, consent: "opt-out", countCi: true });
        globalThis.record = () => client.record("features", "export");
        globalThis.isOn = () => "features" in client.status().recorded;
    """,
    "posthog-js, slim build": """
        import posthog from "posthog-js/dist/module.slim.no-external.js";
        posthog.init("key", {
          api_host: origin, persistence: "memory", autocapture: false, capture_pageview: false,
          advanced_disable_flags: true, opt_out_useragent_filter: true,
          rate_limiting: { events_per_second: 1e9, events_burst_limit: 1e9 },
        });
        globalThis.record = () => posthog.capture("export");
        globalThis.isOn = () => Boolean(record());
    """,
    "@mozilla/glean, a counter": """
        import Glean from "@mozilla/glean/web";
        import Counter from "@mozilla/glean/private/metrics/counter";
        Glean.initialize("sketch", true, { serverEndpoint: `https://${location.host}` });
        const counter = new Counter({
          category: "features", name: "export", sendInPings: ["use"], lifetime: "ping",
          disabled: false,
        });
        globalThis.record = () => counter.add();
        globalThis.isOn = () => JSON.stringify(localStorage).includes("features.export");
    """,
}
# Returns the microseconds of a record in the best of seven rounds, and the calls to storage.
TIMING = """() => {
  let [calls, best] = [0, Infinity];
  for (const name of ["getItem", "setItem"]) {
    const real = Storage.prototype[name];
    Storage.prototype[name] = function (...given) { calls++; return real.apply(this, given) };
  }
  record();
  const perRecord = calls;
  for (let round = 0; round < 7; round++) {
    let [count, start] = [0, performance.now()];
    for (; performance.now() - start < 30; count += 100) for (let at = 0; at < 100; at++) record();
    best = Math.min(best, 1000 * (performance.now() - start) / count);
  }
  return [best, perRecord];
}"""


def minified(folder, program):
    command = [PACKAGE / "node_modules/.bin/esbuild", "--bundle", "--minify", "--format=esm"]
    options = {"cwd": folder, "capture_output": True, "check": True}
    return subprocess.run(command, input=program.encode(), **options).stdout


def in_a_browser(folder, collector):
    """Return each library's kilobytes, microseconds for a record, and calls to storage in one."""
    figures, program = {}, require("chromium", "chromium-browser", "google-chrome")
    collector.reply = (200, b"<!doctype html>", {"Content-Type": "text/html"})
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=program) as it:
        for name, source in PROGRAMS.items():
            script, page = minified(folder, source), it.new_page()
            page.route(lambda url: not url.startswith(collector.url), lambda route: route.abort())
            page.on("pageerror", lambda error: print(error, file=sys.stderr))
            page.goto(collector.url)
            page.evaluate("lock => globalThis.LOCK = lock", LOCK)
            page.add_script_tag(content=script.decode(), type="module")
            page.wait_for_function("globalThis.record && (record(), isOn())", polling=100)
            figures[name] = (len(gzip.compress(script)) / 1000, *page.evaluate(TIMING))
            page.close()
    collector.reply = None
    return figures


def short_runs(folder, collector):
    """Return the median processor milliseconds of an empty program, and of one with the SDK."""
    options = {"url": collector.url, "consent": "opt-out", "stateDir": "state", "countCi": True}
    (folder / "empty.js").write_text("")
    (folder / "app.js").write_text(f"""
        import {{ Client }} from "./dist/node.js";
        const options = {{ ...{json.dumps(options)}, clock: () => 1.8e12, exitTimeout: 60000 }};
        new Client({json.dumps(LOCK)}, options).record("features", "export");
    """)

    def cost(script):
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        subprocess.run(["node", script], cwd=folder, env={"PATH": os.environ["PATH"]}, check=True)
        return 1000 * (sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2]))

    sent = len(collector.requests)
    for _ in range(2):  # they make the first two check-ins, after which nothing is due
        cost("app.js")
    pairs = [(cost("empty.js"), cost("app.js")) for _ in range(STARTS)]
    assert len(collector.requests) == sent + 2
    return [statistics.median(column) for column in zip(*pairs, strict=True)]


def main():
    if not (PEERS / "node_modules").exists():
        subprocess.run([require("npm"), "ci", "--ignore-scripts"], cwd=PEERS, check=True)
    with tempfile.TemporaryDirectory() as temporary, FakeCollector() as collector:
        folder = bundle(Path(temporary))
        (folder / "node_modules").symlink_to(PEERS / "node_modules")
        empty, app = short_runs(folder, collector)
        figures = in_a_browser(folder, collector)
    columns = ["Library", "kB, minified and gzipped", "µs for a record", "Calls to storage in one"]
    browser = Table("In Chromium", columns)
    fastest_peer = min(time for name, (_, time, _) in figures.items() if name != "hubbub")
    for name, (size, time, calls) in figures.items():
        verdicts = [
            at_most(size, floor=23.5, goal=15, unit=" kB"),
            at_most(time / fastest_peer, floor=1, goal=1, unit=" of the faster peer's time"),
            at_most(calls, floor=0, goal=0, unit=" calls"),
        ]
        cells = name, f"{size:.1f}", f"{time:.2f}", calls
        browser.row(*cells, verdicts=verdicts if name == "hubbub" else ())
    node = Table("A short Node run with nothing due", ["Empty, ms", "With Hubbub, ms", "Added"])
    added = app / empty - 1
    verdict = at_most(added, floor=0.8, goal=0.33)
    node.row(f"{empty:.1f}", f"{app:.1f}", f"{added:.2f}", verdicts=[verdict])
    return browser.met and node.met


if __name__ == "__main__":
    sys.exit(not main())

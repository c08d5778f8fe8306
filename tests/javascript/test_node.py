"""The JavaScript SDK in real Node processes."""

import json
import os
import shutil
import subprocess
import time
import tomllib

import pytest

from hubbub.core.marks import Marks
from hubbub.core.periods import DAY
from hubbub.testing import Clock, FakeClient
from tests.support.apps import NOON, finish
from tests.support.collectors import FakeCollector, unpack
from tests.support.javascript import PACKAGE
from tests.support.plans import plan_of
from tests.support.programs import require
from tests.support.servers import fetch, post, serving, wait_until

SCHEMA = """
app = "notes"
epsilon = {epsilon}
send = "early"
count_devices = true
min_crowd = 10
{top}
[segments]
os = "auto"
[metrics.features]
type = "set"
period = "month"
items = {items}
"""
# At this epsilon a report is false about once in fifty million. Symbol 0 is the item, and 1 none.
CANDID = plan_of(SCHEMA.format(epsilon=20, top='period = "month"', items=["export"]))


class NodeApp:
    """A program in which `client(options)` makes a client, and `now` is its time in seconds."""

    def __init__(self, built, folder, url, plan=CANDID):
        self.state = folder / "state"
        self._home = folder
        options = {"url": url, "consent": "opt-out", "stateDir": str(self.state), "countCi": True}
        self._prelude = f"""
            import {{ Client }} from {json.dumps((built / "dist/node.js").as_uri())};
            let now = {NOON};
            const clock = () => 1000 * now;
            const client = (options) => new Client({bytes(plan).decode()},
              {{ ...{json.dumps(options)}, clock, exitTimeout: 60000, ...options }});
        """

    def start(self, code, **env):
        script = self._home / f"{hash(code)}.mjs"
        if not script.exists():
            script.write_text(self._prelude + code)
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        env = {"PATH": os.environ["PATH"], "HOME": str(self._home), **env}
        return subprocess.Popen([require("node"), script], env=env, text=True, **pipes)

    def run(self, code="client()", status=0, **env):
        """Run a child to its end, check that it is unharmed and silent, and return its output."""
        return finish(self.start(code, **env), status)

    def status(self, options="{}", **env):
        return json.loads(
            self.run(f"console.log(JSON.stringify(client({options}).status()))", **env)
        )


@pytest.fixture
def collector():
    with FakeCollector() as collector:
        yield collector


@pytest.fixture
def app(built, tmp_path, collector):
    return NodeApp(built, tmp_path, collector.url)


def check_ins(collector):
    """Return the report of each check-in by its number. Fails if one was ever sealed twice."""
    by_number = {}
    for _, _, body in collector.requests:
        for upload in unpack(body):
            assert by_number.setdefault(Marks.of(upload.marks).check_in, upload) == upload
    return {number: upload.reports[0][0] for number, upload in by_number.items()}


def test_each_run_checks_in_as_it_exits(app, collector):
    app.run()
    app.run('client().record("features", "export")')
    app.run()
    assert check_ins(collector) == {1: 1, 2: 0}
    path, headers, _ = collector.requests[0]
    assert path == "/v1/reports"
    assert set(headers) == {"Host", "Connection", "Content-Type", "Content-Length", "User-Agent"}
    status = app.status()
    assert (status["waiting"], status["epsilonThisYear"], status["lastError"]) == ([], 20, None)


def test_after_process_exit_a_sender_delivers_and_the_next_run_hears_its_reply(app, collector):
    app.run('client().record("features", "export"); process.exit(3)', status=3)
    wait_until(lambda: any(path.stat().st_size for path in app.state.glob("*reply*")))
    assert app.status()["waiting"] == []
    assert [len(unpack(body)) for _, _, body in collector.requests] == [1, 1]
    assert check_ins(collector) == {1: 0, 2: 1}


def test_a_stalled_collector_does_not_keep_the_process_alive(app, collector):
    collector.reply = "stall"
    child = app.start("client({ exitTimeout: 50 })")
    assert finish(child) == ""
    # Had the process waited for its request, that would have timed out and left this reply.
    assert "timed out" not in b"".join(contents(app.state)).decode()
    wait_until(lambda: collector.requests)
    assert app.run("console.log(client({ exitTimeout: 0 }).status().waiting.length)") == "1"


def contents(folder):
    return [path.read_bytes() for path in folder.iterdir() if path.is_file()]


def test_processes_that_end_together_are_one_device(app, collector):
    code = """
        client().record("features", "export");
        console.log("ready");
        process.stdin.resume();
    """
    children = [app.start(code) for _ in range(5)]
    for child in children:
        assert child.stdout.readline() == "ready\n"
    for child in children:
        child.stdin.close()
        child.stdin = None
    for child in children:
        finish(child)
    app.run("now += 86400; client()")
    assert list(check_ins(collector).values()).count(0) == 1


@pytest.mark.parametrize("renames", range(6))
def test_a_kill_before_any_write_never_tells_twice(app, collector, renames):
    killed = f"""
        import fs from "node:fs";
        const rename = fs.renameSync;
        let left = {renames};
        fs.renameSync = (...paths) => (left-- ? rename(...paths) : process.kill(process.pid, 9));
        client().record("features", "export");
    """
    app.run(killed, status=-9)
    app.run(
        """for (const pause of [200, 200]) {
             now += pause;
             const it = client();
             it.record("features", "export");
             await it.close();
           }"""
    )
    said = check_ins(collector)
    assert 1 in said and list(said.values()).count(0) == 1


def test_a_holder_whose_lock_was_taken_away_commits_and_sends_nothing(app, collector):
    code = """
        import fs from "node:fs";
        const it = client(), sync = fs.fsyncSync;
        fs.fsyncSync = (file) => {
          fs.rmSync(`${it.status().stateDir}/notes@js-mutex`, { recursive: true, force: true });
          sync(file);
        };
    """
    app.run(code)
    assert collector.requests == []


def test_an_opt_out_erases_and_holds_for_a_running_process(app, collector):
    child = app.start(
        'client().record("features", "export"); console.log(1); process.stdin.resume()'
    )
    assert child.stdout.readline() == "1\n"
    assert app.run("console.log(client().optOut())") == "true"
    finish(child)
    assert collector.requests == [] and b"export" not in b"".join(contents(app.state))
    assert (app.state / "notes@opted-out").exists()  # where the Python SDK looks too


@pytest.mark.parametrize(
    ("options", "env", "why"),
    [
        ("{}", {"DO_NOT_TRACK": "1"}, "DO_NOT_TRACK is set"),
        ("{ countCi: false }", {"CI": "true"}, "CI is set"),
        ("{ countCi: false }", {"VITEST": "true"}, "VITEST is set"),
        ('{ consent: "opt-in" }', {}, "the user has not opted in"),
    ],
)
def test_a_client_that_is_off_writes_and_sends_nothing(app, collector, options, env, why):
    assert app.status(options, **env)["offBecause"] == why
    assert collector.requests == [] and not app.state.exists()


def test_a_state_folder_that_cannot_be_made_harms_nothing(app, collector):
    app.state.write_text("a file")
    assert not app.status()["enabled"] and collector.requests == []


def test_a_proxy_is_not_bypassed(app, collector):
    app.run(http_proxy=collector.url)
    assert collector.requests == []
    code = "console.log(await client().flush(60000))"
    assert app.run(code, http_proxy=collector.url, no_proxy="127.0.0.1") == "true"


def test_a_fleet_that_is_half_python_and_half_javascript(built, tmp_path):
    items = ["export", "search", "sync", "print"]
    plan = plan_of(SCHEMA.format(epsilon=8, top="yearly_epsilon = 32", items=items))
    start, half = int(time.time()) // DAY * DAY - DAY, 200
    # Each language has an item of its own, and every device uses `sync` in its second run.
    with serving(plan) as server:
        child = NodeApp(built, tmp_path, server.collector_url, plan).start(
            f"""await Promise.all(Array.from({{ length: 10 }}, async (_, lane) => {{
                  for (let device = lane; device < {half}; device += 10) {{
                    for (const [run, item] of ["export", "sync"].entries()) {{
                      const clock = () => 1000 * ({start} + run);
                      const it = client({{ clock, stateDir: `{tmp_path}/${{device}}` }});
                      it.record("features", item);
                      await it.close();
                    }}
                  }}
                }}))"""
        )
        bodies = []
        for _ in range(half):
            device = FakeClient(plan, clock=Clock(start))
            device.record("features", "search")
            device.restart()
            device.record("features", "sync")
            device.close()
            bodies += device.uploads
        assert post(server, b"".join(bodies))[1]["accepted"] == 2 * half
        finish(child)

        def ask(path):
            return json.loads(fetch(f"{server.dashboard_url.rstrip('/')}/v1/apps/notes/{path}")[1])

        wait_until(lambda: ask("metrics/features").get("check_ins", 0) >= 4 * half)
        [month] = ask("devices?by=month")["groups"]
        answer = ask("metrics/features?confidence=0.9999")
    assert (month["active"], month["new"], answer["check_ins"]) == (2 * half, 2 * half, 4 * half)
    truth = {"export": 0.5, "search": 0.5, "sync": 1, "print": 0}
    assert {item["name"] for item in answer["items"]} == set(truth)
    for item in answer["items"]:
        assert item["low"] <= truth[item["name"]] <= item["high"] < item["low"] + 0.7


def test_the_packed_package_installs_elsewhere_with_its_types(built, tmp_path, collector):
    def run(*command, cwd=tmp_path):
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr

    source, npm = tmp_path / "source", require("npm")
    shutil.copytree(PACKAGE, source, ignore=shutil.ignore_patterns("node_modules", "dist", "build"))
    (source / "node_modules").symlink_to(PACKAGE / "node_modules")
    run(npm, "pack", "--offline", "--pack-destination", tmp_path, cwd=source)
    (tmp_path / "package.json").write_text('{"type": "module"}')
    run(npm, "install", "--offline", "--no-audit", *tmp_path.glob("*.tgz"))
    options = {"url": collector.url, "consent": "opt-out", "stateDir": "state", "countCi": True}
    (tmp_path / "app.ts").write_text(f"""
        import {{ Client }} from "hubbub";
        import {{ Client as PageClient }} from "hubbub/browser";
        const lock = {bytes(CANDID).decode()};
        const page = new PageClient(lock, {json.dumps(options)});
        page.record("features", "export");
        if (page.status().offBecause !== "this is not a web page") throw new Error("it is on");
        await new Client(lock, {json.dumps(options)}).flush(60000);
    """)
    run(PACKAGE / "node_modules/.bin/tsc", "app.ts", "--strict", "--module", "nodenext")
    run(require("node"), "app.js")
    assert check_ins(collector) == {1: 1}


def test_the_package_has_the_version_of_the_python_one():
    project = tomllib.loads((PACKAGE.parents[1] / "pyproject.toml").read_text())["project"]
    for name in ("package.json", "package-lock.json"):
        assert json.loads((PACKAGE / name).read_text())["version"] == project["version"]


def test_no_lock_file_names_a_registry():
    for path in (
        PACKAGE / "package-lock.json",
        PACKAGE.parents[1] / "benchmarks/web/package-lock.json",
    ):
        packages = json.loads(path.read_text())["packages"]
        assert not [name for name, package in packages.items() if "resolved" in package]

"""The Set up page, in a browser."""

import os
import shutil
import subprocess
import sys
import time

from playwright.sync_api import expect

import hubbub
from tests.support.dashboards import look
from tests.support.javascript import PACKAGE, bundle
from tests.support.plans import PEOPLE, plan_of
from tests.support.programs import require
from tests.support.redis_servers import RedisServer
from tests.support.servers import post, serving, wait_until


def test_the_lines_to_paste_make_the_first_upload_arrive(page, tmp_path):
    (tmp_path / "hubbub.lock").write_bytes(bytes(plan_of()))
    with serving(plan_of()) as server:
        page.goto(server.dashboard_url)
        expect(page.get_by_text("Waiting for the first upload")).to_be_visible()
        code = page.locator("pre", has_text="import hubbub").inner_text()
        assert server.collector_url in code
        assert "telemetry.record_crashes()" in code
        env = {**os.environ, "CI": "", "DO_NOT_TRACK": "", "XDG_STATE_HOME": str(tmp_path)}
        (tmp_path / "trial.py").write_text(code)
        subprocess.run([sys.executable, tmp_path / "trial.py"], cwd="/", env=env, check=True)
        expect(page.get_by_text("The first upload has arrived")).to_be_visible()
        page.close()


def test_the_javascript_to_paste_makes_the_first_upload_arrive(tmp_path):
    package = bundle(tmp_path / "package")
    shutil.copy(PACKAGE / "package.json", package)
    (tmp_path / "node_modules").mkdir()
    package.rename(tmp_path / "node_modules/hubbub")
    plan = plan_of(PEOPLE)
    (tmp_path / "hubbub.lock").write_bytes(bytes(plan))
    with serving(plan) as server:
        setup = f"{server.dashboard_url}/apps/notes/setup"
        (tmp_path / "trial.mjs").write_text(look(setup).soup.select_one("#javascript-snippet").text)
        env = {"PATH": os.environ["PATH"], "HOME": str(tmp_path), "XDG_STATE_HOME": str(tmp_path)}
        subprocess.run([require("node"), tmp_path / "trial.mjs"], cwd="/", env=env, check=True)
        wait_until(lambda: "The first upload has arrived" in look(setup).text())


def test_an_open_page_follows_a_refusal_its_fix_and_an_outage(page, tmp_path):
    plan, newer = plan_of(), plan_of(label="2.0")
    with RedisServer(tmp_path) as redis, serving(plan, store=redis.url) as server:
        page.goto(f"{server.dashboard_url}/apps/notes/setup")
        status = page.get_by_role("status")
        post(server, hubbub.seal(plan, {}))
        expect(status).to_contain_text("The first upload has arrived")
        post(server, hubbub.seal(newer, {}))
        expect(status).to_contain_text("An upload of this app or another was refused")
        expect(status).to_contain_text(newer.digest.hex()[:8])
        page.set_viewport_size({"width": 390, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        post(server, hubbub.seal(plan, {}, at=time.time() - 365 * 86_400))
        expect(status).to_contain_text("The latest upload was refused")
        expect(status.locator(".good")).to_have_count(0)
        post(server, hubbub.seal(plan, {}))
        expect(status).to_contain_text("2 uploads have arrived")
        redis.client.config_set("maxmemory", 1)
        expect(status).to_contain_text("The store is refusing uploads")
        redis.kill()
        expect(status).to_contain_text("can’t tell what arrives")
        page.close()
    assert all("503" in error for error in page.errors)
    page.errors.clear()

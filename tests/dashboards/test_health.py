"""Health tells what is refused and why, and shows when a fix has worked."""

import json
import shlex
import subprocess
import time

import pytest
from playwright.sync_api import expect

import hubbub
from hubbub.core.periods import DAY
from tests.support.dashboards import get
from tests.support.plans import NOTES, PARTNER, SECURE, plan_of
from tests.support.redis_servers import DURABLE, RedisServer
from tests.support.servers import HUBBUB, post, serving, wait_until

PLAN = plan_of()


def health_once(server, condition):
    def state():
        found = json.loads(get(f"{server.dashboard_url}/v1/health").text)
        return condition(found) and found

    return wait_until(state)


@pytest.fixture
def redis(tmp_path):
    with RedisServer(tmp_path, *DURABLE, password="s3cret") as server:
        yield server


@pytest.fixture
def server(redis):
    with serving(PLAN, store=redis.url.replace("//", "//:s3cret@")) as running:
        yield running


def test_a_store_that_is_full_or_read_only_is_not_called_up(page, redis, server, tmp_path):
    def expect_refusal(cause):
        assert post(server, hubbub.seal(PLAN, {}))[0] == 503
        page.goto(f"{server.dashboard_url}/health")
        expect(page.get_by_text("Uploads are being refused.").locator("..")).to_contain_text(cause)
        expect(page.get_by_text("no warnings")).to_have_count(0)
        wait_until(lambda: get(f"{server.collector_url}/readyz").status == 503)
        assert "127.0.0.1" not in get(f"{server.collector_url}/readyz").text

    redis.client.config_set("maxmemory", 1)
    expect_refusal("Redis is full")
    redis.client.config_set("maxmemory", 0)
    with RedisServer(tmp_path / "master") as master:
        redis.client.replicaof("127.0.0.1", master.port)  # whose lack of a password stops a sync
        expect_refusal("This is a replica")
        redis.client.replicaof("NO", "ONE")
    assert post(server, hubbub.seal(PLAN, {}))[0] == 202
    assert health_once(server, lambda state: state["accepted"])["accepting"]
    wait_until(lambda: get(f"{server.collector_url}/readyz").status == 200)


def test_the_command_shown_for_an_unknown_plan_mends_it(page, server, tmp_path):
    newer = plan_of(label="2.0")
    (tmp_path / "hubbub.lock").write_bytes(bytes(newer))
    assert post(server, hubbub.seal(newer, {}))[0] == 409
    health_once(server, lambda state: state["unknown_plans"])
    page.goto(f"{server.dashboard_url}/health")
    expect(page.get_by_text(newer.digest.hex()[:8])).to_be_visible()
    assert "s3cret" not in page.content()
    page.set_viewport_size({"width": 390, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    command = page.locator("pre").inner_text().replace("PASSWORD", "s3cret")
    subprocess.run([*HUBBUB, *shlex.split(command)[1:]], cwd=tmp_path, check=True)
    assert post(server, hubbub.seal(newer, {}) + hubbub.seal(PLAN, {}))[0] == 202
    state = health_once(server, lambda state: [a["uploads"] for a in state["accepted"]] == [2])
    assert state["accepted"][0]["last_at"] > state["last_rejections"][0]["at"]
    page.reload()
    expect(page.get_by_text("and is now published")).to_be_visible()
    expect(page.locator("pre")).to_have_count(0)


def test_a_wrong_clock_is_named_with_how_wrong_it_is(page, server):
    assert post(server, hubbub.seal(PLAN, {}, at=time.time() - 365 * DAY))[0] == 400
    assert post(server, hubbub.seal(PLAN, {}, at=2**36))[0] == 409
    health_once(server, lambda state: len(state["last_rejections"]) == 2)
    page.goto(f"{server.dashboard_url}/health")
    row = page.get_by_role("listitem").filter(has_text="Dated too long ago")
    expect(row).to_contain_text("clock is behind")
    expect(row).to_contain_text("365 days before it arrived")


def test_secure_uploads_say_what_they_wait_for(page):
    plan = plan_of(NOTES + SECURE, partner=PARTNER)
    with serving(plan) as server:
        assert post(server, hubbub.seal(plan, {}) + hubbub.seal(plan, {}))[0] == 202
        (waiting,) = health_once(server, lambda state: state["pending"][0]["unverified"])["pending"]
        assert (waiting["unverified"], waiting["stuck"]) == (2, True)
        page.goto(f"{server.dashboard_url}/health")
        expect(page.get_by_text("are held up").locator("..")).to_contain_text("--pairing")

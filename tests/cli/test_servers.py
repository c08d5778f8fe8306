"""The server commands, as real processes."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path
from urllib.parse import urlsplit

import click
import msgpack
import pytest
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from hubbub.core.lock_formats import UPLOAD_VERSIONS
from hubbub_cli._main import hubbub
from hubbub_cli._serving import serving as serving_here
from hubbub_cli._settings import Settings
from hubbub_store._open import open_store
from tests.support.intake import PLAN, head, reply, upload, uploads
from tests.support.plans import NOTES, plan_of
from tests.support.programs import free_port
from tests.support.redis_servers import RedisServer, failing_over
from tests.support.servers import HUBBUB, Server, environment, fetch, post, serving, wait_until
from tests.support.stores import stored_uploads


def fresh(count=1):
    return b"".join(uploads(count, at=time.time()))


def metrics(server):
    families = text_string_to_metric_families(fetch(server.metrics_url)[1])
    return {
        sample.labels.get("reason", sample.name): sample.value
        for family in families
        for sample in family.samples
    }


def address(url):
    return urlsplit(url).hostname, urlsplit(url).port


def refuses_connections(url):
    with socket.socket() as probe:
        return probe.connect_ex(address(url)) != 0


def workers_of(server):
    pid = server.process.pid
    children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return {int(child) for child in children if b"spawn_main" in command_line(child)}


def command_line(pid):
    """Empty once the process has ended."""
    try:
        return Path(f"/proc/{pid}/cmdline").read_bytes()
    except OSError:
        return b""


async def tallied(store_url):
    store = await open_store(store_url)
    try:
        return await stored_uploads(store, PLAN)
    finally:
        await store.close()


def lock_of(plan, folder):
    path = folder / f"{plan.digest.hex()}.lock"
    path.write_bytes(bytes(plan))
    return str(path)


def publish(*arguments):
    return CliRunner().invoke(hubbub, ["publish", *map(str, arguments)])


def test_the_roles_run_apart_and_learn_of_a_plan_published_later(tmp_path):
    with RedisServer(tmp_path) as redis:
        env = {"HUBBUB_STORE": redis.url, "HUBBUB_METRICS_PORT": "0", "HUBBUB_TOKEN": "sesame"}
        with (
            Server("collector", env=env) as collector,
            Server("dashboard", "--base-path", "/stats", env=env) as dashboard,
        ):
            assert "appendonly" in collector.output()
            assert "hubbub publish" in collector.output()
            body = fresh(3)
            assert post(collector, body) == (409, reply(retry=[0, 1, 2], unknown_plan=3))
            assert publish(lock_of(PLAN, tmp_path), "--store", redis.url).exit_code == 0
            assert post(collector, body) == (202, reply(3))
            assert fetch(f"{collector.collector_url}/metrics")[0] == 404
            assert metrics(collector)["hubbub_backlog_uploads"] == 3
            wait_until(lambda: metrics(collector)["hubbub_aggregator_lag_seconds"] > 0)

            with Server("aggregator", env=env) as aggregator:
                wait_until(lambda: metrics(aggregator)["hubbub_backlog_uploads"] == 0)
                assert aggregator.stop() == 0
            query = f"{dashboard.dashboard_url}/v1/apps/notes/metrics/crashed"
            assert "/stats/" in query and fetch(query)[0] == 401
            assert json.loads(fetch(query, Authorization="Bearer sesame")[1])["uploads"] == 3

            redis.kill()
            assert post(collector, fresh()) == (503, reply(retry=[0], busy=1))
            assert metrics(collector)["hubbub_store_up"] == 0
            assert (collector.stop(), dashboard.stop()) == (0, 0)


@pytest.mark.parametrize(("how", "workers"), [(signal.SIGINT, 1), (signal.SIGTERM, 2)])
def test_a_stop_finishes_requests_and_tallies_them(how, workers):
    with serving(PLAN, args=["--workers", workers]) as server:
        assert server.metrics_url is None
        body = fresh(50)
        with socket.create_connection(address(server.collector_url)) as connection:
            connection.sendall(head(len(body), "Expect: 100-continue"))
            assert b"100 Continue" in connection.recv(4096)
            server.process.send_signal(how)
            wait_until(lambda: refuses_connections(server.collector_url))
            connection.sendall(body)
            assert connection.recv(4096).startswith(b"HTTP/1.1 202")
        assert server.process.wait(60) == 0
        assert "Traceback" not in server.output()
        assert asyncio.run(tallied(server.store)) == 50


def test_workers_add_up_are_replaced_and_end_with_their_parent(tmp_path):
    flags = ["--store", tmp_path / "hubbub.db", "--workers", 2, "--metrics-port", 0]
    publish(lock_of(PLAN, tmp_path), *flags[:2])
    with Server("collector", *flags) as server:
        first = workers_of(server)
        assert len(first) == 2
        for resting in first:  # so that the other one takes the request
            os.kill(resting, signal.SIGSTOP)
            try:
                assert post(server, upload(plan=bytes(16)))[0] == 409
            finally:
                os.kill(resting, signal.SIGCONT)
        for worker in first:
            os.kill(worker, signal.SIGKILL)
        assert post(server, fresh(5)) == (202, reply(5))
        counted = metrics(server)
        assert (counted["unknown_plan"], counted["hubbub_uploads_accepted_total"]) == (2, 5)
        wait_until(lambda: len(workers_of(server) - first) == 2)

        second = workers_of(server)
        server.process.kill()
        wait_until(lambda: not any(map(command_line, second)))
        assert refuses_connections(server.collector_url)


def test_under_serve_the_other_roles_hold_up_no_upload_and_are_replaced():
    with serving(PLAN) as server:
        children = workers_of(server)
        assert len(children) == 2
        for child in children:
            os.kill(child, signal.SIGSTOP)
        try:
            assert post(server, fresh(5)) == (202, reply(5))
        finally:
            for child in children:
                os.kill(child, signal.SIGKILL)
        query = f"{server.dashboard_url}/v1/apps/notes"
        wait_until(lambda: json.loads(fetch(query)[1])["uploads"] == 5)


STUCK = """
import time
from hubbub_cli import _process

async def main(stop):
    print(flush=True)
    while True:
        time.sleep(0.1)

_process.STOP_TIMEOUT = 0.5
_process.run_server(main)
"""


def test_a_server_that_is_stuck_still_ends_on_sigterm():
    with subprocess.Popen([sys.executable, "-c", STUCK], stdout=-1, stderr=-1) as process:
        try:
            process.stdout.readline()
            process.terminate()
            assert b"Still busy" in process.communicate(timeout=60)[1]
        finally:
            process.kill()


def test_a_server_waits_for_redis_unless_it_is_stopped(tmp_path):
    redis = RedisServer(tmp_path)
    stopped, patient = (Server("collector", "--store", redis.url) for _ in range(2))
    with closing(stopped), closing(patient):
        wait_until(lambda: all("Waiting up to 60 s" in s.output() for s in (stopped, patient)))
        assert stopped.stop() == 0
        assert "Traceback" not in stopped.output()
        with redis:
            wait_until(patient.serves)


def test_a_collector_follows_a_failover(tmp_path):
    with failing_over(tmp_path) as pair:
        publish(lock_of(PLAN, tmp_path), "--store", pair.url)
        with Server("collector", "--store", pair.url) as server:
            assert post(server, before := fresh()) == (202, reply(1))
            pair.fail_over()
            assert post(server, before + fresh()) == (202, reply(1, duplicates=1))


def test_a_collector_whose_file_is_deleted_acknowledges_nothing_more(tmp_path):
    store = tmp_path / "hubbub.db"
    publish(lock_of(PLAN, tmp_path), "--store", store)
    with Server("collector", "--store", store) as server:
        assert post(server, fresh())[0] == 202
        store.unlink()
        assert post(server, fresh()) == (503, reply(retry=[0], busy=1))
        expected = (503, "not ready: the store's file was deleted or replaced\n")
        wait_until(lambda: fetch(f"{server.collector_url}/readyz") == expected)
        assert "deleted or replaced while in use" in server.output()


def test_msgpack_in_pure_python_gives_the_same_replies(tmp_path):
    store = ["--store", tmp_path / "hubbub.db"]
    publish(lock_of(PLAN, tmp_path), *store)
    version = max(UPLOAD_VERSIONS) + 1
    later = msgpack.packb([version, "text", {"key": msgpack.ExtType(5, b"x")}, *range(5000)])
    with Server("collector", *store, env={"MSGPACK_PUREPYTHON": "1"}) as server:
        assert post(server, later) == (409, reply(retry=[0], unknown_version=1))
        expected = reply(2, retry=[1], unknown_version=1)
        assert post(server, fresh() + later + fresh()) == (202, expected)


@pytest.mark.parametrize(
    ("arguments", "fix"),
    [
        ("collector --port {busy}", "is in use. Stop what uses it, or choose another with --port"),
        ("serve --dashboard-port {busy}", "--dashboard-port"),
        ("aggregator --metrics-port {busy}", "--metrics-port"),
        (
            "collector --wait-store 0 --store redis://:sesame@127.0.0.1:{closed}",
            "127.0.0.1:{closed}",
        ),
        ("serve missing.lock", "hubbub plan"),
        ("dashboard --store missing/hubbub.db", "missing/hubbub.db"),
        ("dashboard --dashboard-host 0.0.0.0", "--token"),
        ("serve --base-path a?b", "base path"),
        ("collector --host ::x", "--host"),
    ],
)
def test_a_failed_start_gives_one_line_with_the_fix(tmp_path, arguments, fix):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        ports = {"busy": busy.getsockname()[1], "closed": free_port()}
        command = [*HUBBUB, *arguments.format(**ports).split()]
        result = subprocess.run(
            command, cwd=tmp_path, env=environment(), capture_output=True, text=True, timeout=120
        )
    (line,) = result.stderr.splitlines()
    assert result.returncode == 1
    assert fix.format(**ports) in line and "sesame" not in line


@pytest.mark.parametrize("name", ["serve", "collector", "aggregator", "dashboard", "publish"])
def test_every_flag_has_a_variable_and_is_documented(name):
    guide = (Path(__file__).parents[2] / "docs/operations.md").read_text()
    for flag in hubbub.get_command(None, name).params:
        if isinstance(flag, click.Option):
            assert flag.envvar == "HUBBUB" + flag.opts[0][1:].upper().replace("-", "_")
            assert f"`{flag.opts[0]}`" in guide


def test_a_wrong_proxy_is_named():
    result = CliRunner().invoke(hubbub, ["collector", "--trusted-proxies", "10.0.0.0/8,nginx"])
    assert result.exit_code == 2 and "'nginx'" in result.output


def test_one_conflict_publishes_nothing(tmp_path):
    store = ["--store", tmp_path / "hubbub.db"]
    daily = lock_of(plan_of(label="1.0"), tmp_path)
    weekly = lock_of(plan_of('period = "week"' + NOTES, label="2.0"), tmp_path)
    result = publish(daily, weekly, *store)
    assert result.exit_code == 1 and "plan 2.0 of notes. period" in result.output
    first = publish(daily, *store)
    assert first.stdout == "Published plan 1.0 of notes.\n"
    assert f"{store[1]} had no plans before" in first.stderr
    assert publish(daily, *store).output == "Already published: plan 1.0 of notes.\n"


async def test_serving_in_process_passes_an_error_on_and_frees_its_ports(tmp_path):
    settings = Settings(str(tmp_path / "hubbub.db"), port=0, dashboard_port=0)
    with pytest.raises(KeyError):
        async with serving_here(settings, [PLAN]) as served:
            for url in (served.collector_url, served.dashboard_url):
                assert (await asyncio.to_thread(fetch, f"{url}/healthz"))[0] == 200
            raise KeyError
    assert refuses_connections(served.collector_url) and refuses_connections(served.dashboard_url)


@pytest.mark.parametrize("url", ["redis//:S3cret@127.0.0.1:1", ":S3cret@127.0.0.1", "127.0.0.1:1"])
def test_a_mistyped_url_is_no_file_and_shows_no_password(tmp_path, monkeypatch, url):
    monkeypatch.chdir(tmp_path)
    lock = lock_of(plan_of(), tmp_path)
    result = publish(lock, "--store", url)
    assert (result.exit_code, "redis://" in result.output) == (1, True)
    assert "S3cret" not in result.output
    assert len(list(tmp_path.iterdir())) == 1

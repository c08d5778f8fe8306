"""`hubbub token` and `hubbub publish --url`, and the GitHub Actions job that uses them."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

import hubbub
from hubbub_cli._main import hubbub as command
from tests.support.nginx import DEPLOY
from tests.support.plans import NOTES, plan_of
from tests.support.programs import free_port
from tests.support.receivers import receiver
from tests.support.servers import environment, post, serving, wait_until

SOME_TOKEN = "hbb_" + "0" * 64


def run(*words, status=0, token=None):
    env = {"HUBBUB_TOKEN": token, "HUBBUB_STORE": None}
    result = CliRunner().invoke(command, words, env=env, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("hubbub.toml").write_text(NOTES)
    Path("hubbub.lock").write_bytes(bytes(plan_of(label="1.0")))


def test_the_job_publishes_to_a_running_server_until_its_token_is_revoked():
    steps = yaml.safe_load((DEPLOY / "github-actions.yaml").read_text())["jobs"]["publish-lock"]
    scripts = [it["run"] for it in steps["steps"] if it.get("run", "").startswith("hubbub ")]
    run("plan", "hubbub.toml", "--label", "1.0")
    upload = hubbub.seal(hubbub.Plan.load("hubbub.lock"), {})
    with serving(args=["--token", "own", "--base-path", "/stats"]) as server:
        store, url = ("--store", server.store), server.dashboard_url
        made = run("token", "create", "ci", "--scope", "publish", "--app", "notes", *store)
        token = made.stdout.strip()
        assert post(server, upload)[0] == 409
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = environment(PATH=path, URL=url, HUBBUB_TOKEN=token)
        subprocess.run(["sh", "-ec", "\n".join(scripts)], env=env, check=True)
        wait_until(lambda: post(server, upload)[0] == 202)
        again = run("publish", "hubbub.lock", "--url", url.rstrip("/"), token=token + "\n")
        assert again.output == "Already published: plan 1.0 of notes.\n"
        wrong = run("publish", "hubbub.lock", "--url", server.collector_url, token=token, status=1)
        assert "not the collector's" in wrong.output
        assert run("token", "list", *store).output.split()[4:7] == ["ci", "publish", "notes"]
        assert "create these again: ci." in run("backup", "b.gz", *store).output
        run("token", "revoke", "ci", *store)
        assert (
            "revoked" in run("publish", "hubbub.lock", "--url", url, token=token, status=1).output
        )
        assert token not in server.output()
    assert not Path("hubbub.db").exists()


def test_bad_tokens_are_not_made():
    assert "no such store" in run("token", "create", "a", "--scope", "read", status=1).output
    run("publish", "hubbub.lock")
    assert "--scope" in run("token", "create", "a", status=2).output
    for app, message in (("ntoes", "Known: notes"), ("", "can't be an app's name")):
        assert message in run("token", "create", "a", "--scope=read", "--app", app, status=1).output
    assert "No token has that name" in run("token", "revoke", "a", status=1).output
    assert run("token", "list").output == "There are no named tokens.\n"


@pytest.mark.parametrize(
    "url", ["", "localhost:8471", "ftp://localhost", "https://a:b@localhost", "https://localhost:x"]
)
def test_a_bad_address_publishes_nowhere(url):
    assert "--url" in run("publish", "hubbub.lock", "--url", url, token=SOME_TOKEN, status=2).output
    assert not Path("hubbub.db").exists()


def test_plain_http_is_only_for_this_machine():
    # Without a token the command could send nothing, even if the check failed.
    refused = run("publish", "hubbub.lock", "--url", "http://example.invalid", status=2)
    assert "use https://" in refused.output


def test_nothing_is_sent_without_a_named_token_or_beside_a_store():
    with receiver() as (url, received):
        publish = "publish", "hubbub.lock", "--url", url
        assert "is not set" in run(*publish, status=1).output
        assert "is not a named token" in run(*publish, token="own", status=1).output
        assert "neither" in run(*publish, "--store", "a.db", token=SOME_TOKEN, status=2).output
    assert received == []


@pytest.mark.parametrize(
    ("status", "message"),
    [(200, "did not confirm"), (302, "redirect"), (413, "max_body_size"), (502, "is running")],
)
def test_a_reply_that_is_not_the_dashboards_is_a_failure(status, message):
    with receiver(status, "<h1>Hello</h1>") as (url, received):
        failed = run("publish", "hubbub.lock", "--url", url, token=SOME_TOKEN, status=1)
    assert message in failed.output
    assert len(received) == 1


def test_no_reply_is_a_failure():
    url = f"http://127.0.0.1:{free_port()}"
    failed = run("publish", "hubbub.lock", "--url", url, token=SOME_TOKEN, status=1)
    assert f"No reply came from {url}" in failed.output

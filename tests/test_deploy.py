"""The files in deploy/. nginx runs for real; of the others, what Hubbub itself reads is checked."""

import re
import socket
from contextlib import closing, suppress

import pytest
import yaml

import hubbub
from hubbub_cli._main import hubbub as command
from tests.support.nginx import CLIENT, DEPLOY, Nginx
from tests.support.plans import plan_of
from tests.support.servers import serving


@pytest.mark.parametrize("logging", [False, True], ids=["as shipped", "with nginx's usual log"])
def test_nginx_serves_both_and_logs_no_address(tmp_path, logging):
    plan = plan_of()
    flags = ["--trusted-proxies", "127.0.0.1", "--rate-limit", 2, "--base-path", "/dashboard"]

    def edit(site):
        return site.replace("error_log", "# error_log") if logging else site

    with (
        serving(plan, args=[*flags, "--token", "secret"]) as server,
        closing(Nginx(tmp_path, server, edit)) as nginx,
    ):
        statuses = [
            nginx.status("/v1/reports", hubbub.seal(plan, {}), {"X-Forwarded-For": f"10.0.0.{at}"})
            for at in range(3)
        ]
        assert statuses == [202, 202, 429]
        assert nginx.status("/v1/reports", hubbub.seal(plan, {}), source="127.0.0.78") == 202
        assert nginx.status("/v1/reports", b"x", {"Content-Length": 2**21}) == 413
        assert nginx.status("/readyz") == 404
        assert nginx.status("/dashboard/v1/apps") == 401
        assert nginx.status("/dashboard/health", None, {"Authorization": "Bearer secret"}) == 200
        many = "/dashboard/v1/apps/notes/metrics/features?item=sync" + f"&item={'x' * 200}" * 999
        assert nginx.status(many) == 401
        with (
            socket.create_connection(("127.0.0.1", nginx.port), 5, (CLIENT, 0)) as broken,
            suppress(OSError),
        ):
            broken.sendall(b"\x16\x03\x01\x00\x05hello")
            broken.recv(100)
        server.stop()
        assert nginx.status("/v1/reports", hubbub.seal(plan, {})) == 502
        assert CLIENT not in server.output()
    assert (CLIENT in nginx.logs()) == logging


@pytest.mark.parametrize("name", ["compose.yaml", "systemd/hubbub.env"])
def test_what_goes_behind_nginx_has_its_base_path_and_trusts_it(name):
    text = (DEPLOY / name).read_text()
    if name.endswith(".yaml"):
        variables = yaml.safe_load(text)["services"]["dashboard"]["environment"]
    else:
        variables = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
    assert f"location {variables['HUBBUB_BASE_PATH']} " in (DEPLOY / "nginx.conf").read_text()
    assert variables["HUBBUB_TRUSTED_PROXIES"]


def variables_in(paths):
    texts = [path.read_text() for path in paths if path.is_file()]
    return {name for text in texts for name in re.findall(r"HUBBUB_\w+", text)}


def test_every_variable_of_a_maker_is_one_that_hubbub_reads():
    known = {flag.envvar for flag in command.get_command(None, "serve").params}
    used = variables_in(set(DEPLOY.rglob("*")) - set(DEPLOY.rglob("partner/*")))
    assert {"HUBBUB_STORE", "HUBBUB_TOKEN"} <= used <= known


def test_every_variable_of_a_partner_is_one_that_hubbub_reads():
    serve = command.get_command(None, "partner").commands["serve"]
    prefix = serve.context_settings["auto_envvar_prefix"]
    known = {flag.envvar or f"{prefix}_{flag.name.upper()}" for flag in serve.params}
    assert {"HUBBUB_PARTNER_STORE"} <= variables_in(DEPLOY.rglob("partner/*")) <= known


def test_every_container_runs_a_command_that_exists():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    lines = [service["command"] for name, service in services.items() if name != "redis"]
    for path in DEPLOY.glob("kubernetes/*.yaml"):
        for document in yaml.safe_load_all(path.read_text()):
            if document["kind"] == "Deployment":
                lines.append(document["spec"]["template"]["spec"]["containers"][0]["args"])
    assert len(lines) == 6
    for name, *arguments in lines:
        assert command.get_command(None, name).make_context(name, arguments).params["store_url"]
